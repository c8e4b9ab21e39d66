package dev.featuresink.zarr.commit;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What makes a commit visible, in the order of the components. Anyone may carry it out, any number
 * of times.
 *
 * @param chunks chunks that replace nothing and will never change
 * @param replacements chunks that do or will, then the root's metadata, then the arrays'
 * @param retired the metadata, as it was, of arrays whose chunks an overwrite leaves behind
 * @param spent staged files whose rows are now in other files
 */
record Plan(
        @Nullable Growth growth,
        List<Move> chunks,
        List<Move> replacements,
        Map<String, JsonNode> retired,
        List<String> spent) {
    static final Plan NOTHING = new Plan(null, List.of(), List.of(), Map.of(), List.of());

    /** A staged file, and its key in the store. */
    record Move(String from, String to, long bytes) {}

    /** The length of one array before and after, which shows whether someone else has appended. */
    record Growth(String array, int chunkLength, long from, long to) {}
}

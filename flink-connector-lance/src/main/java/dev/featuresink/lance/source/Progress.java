package dev.featuresink.lance.source;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The enumerator's checkpointed state.
 *
 * @param version the last version whose rows are in splits, or 0 before the first look
 * @param madeAt that version's time
 * @param splits those that no reader has
 */
@Internal
public record Progress(long version, String madeAt, List<LanceSplit> splits) {
    static final Progress NONE = new Progress(0, "", List.of());
}

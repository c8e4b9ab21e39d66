package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Format 3's rule for metadata fields that a reader doesn't know. Such a field may change what the
 * data means, so it can be ignored only if it says {@code "must_understand": false}.
 */
@Internal
public final class Extensions {
    private static final Set<String> GROUP_FIELDS =
            Set.of("zarr_format", "node_type", "attributes", "consolidated_metadata");
    private static final Set<String> ARRAY_FIELDS =
            Set.of(
                    "zarr_format",
                    "node_type",
                    "attributes",
                    "shape",
                    "data_type",
                    "chunk_grid",
                    "chunk_key_encoding",
                    "fill_value",
                    "codecs",
                    "storage_transformers",
                    "dimension_names");

    private Extensions() {}

    /** Why an array or a group must not be used, if it has such fields. */
    public static Optional<String> problemOf(JsonNode node) {
        if (node.path("zarr_format").asInt() != 3) {
            return Optional.empty();
        }
        Set<String> known = MetadataReader.isArray(node) ? ARRAY_FIELDS : GROUP_FIELDS;
        List<String> unknown =
                node.properties().stream()
                        .filter(field -> !known.contains(field.getKey()))
                        .filter(field -> !isOptional(field.getValue()))
                        .map(Map.Entry::getKey)
                        .toList();
        return unknown.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        "its metadata has the unknown fields %s, which are not marked with \"must_understand\": false. Rewrite it without these extensions"
                                .formatted(unknown));
    }

    private static boolean isOptional(JsonNode field) {
        JsonNode required = field.path("must_understand");
        return required.isBoolean() && !required.booleanValue();
    }
}

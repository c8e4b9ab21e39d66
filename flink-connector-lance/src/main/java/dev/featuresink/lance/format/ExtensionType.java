package dev.featuresink.lance.format;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.annotation.Internal;

/** The Arrow extension types whose values the connector understands. */
@Internal
public enum ExtensionType {
    /** JSON as a table stores it, in the binary form of {@link JsonbEncoder}. */
    JSON("lance.json"),
    /** JSON as a scan gives it. */
    JSON_TEXT("arrow.json"),
    /** The upper half of a float's bits. */
    BFLOAT16("lance.bfloat16"),
    /** A vector whose elements have a shape. */
    TENSOR("arrow.fixed_shape_tensor");

    /** The key of a field's metadata that names its extension type. */
    public static final String NAME_KEY = "ARROW:extension:name";

    private static final String PARAMETERS_KEY = "ARROW:extension:metadata";
    private static final ObjectMapper PARAMETERS = new ObjectMapper();

    private final String extensionName;

    ExtensionType(String extensionName) {
        this.extensionName = extensionName;
    }

    /** Whether a field has this type's name, and the storage type that goes with it. */
    public boolean isTypeOf(Field field) {
        ArrowType storage = field.getType();
        return extensionName.equals(field.getMetadata().get(NAME_KEY))
                && switch (this) {
                    case JSON -> storage instanceof ArrowType.LargeBinary;
                    case JSON_TEXT ->
                            storage instanceof ArrowType.Utf8
                                    || storage instanceof ArrowType.LargeUtf8;
                    case BFLOAT16 -> storage.equals(new ArrowType.FixedSizeBinary(2));
                    case TENSOR -> storage instanceof ArrowType.FixedSizeList;
                };
    }

    /** The metadata that gives a field this type, if the type has no parameters. */
    public Map<String, String> metadata() {
        return Map.of(NAME_KEY, extensionName, PARAMETERS_KEY, "");
    }

    public static Map<String, String> tensorMetadata(List<Integer> shape) {
        return Map.of(
                NAME_KEY,
                TENSOR.extensionName,
                PARAMETERS_KEY,
                shape.stream()
                        .map(String::valueOf)
                        .collect(Collectors.joining(",", "{\"shape\":[", "]}")));
    }

    /** The shape in which a tensor's elements are stored, with the last axis varying fastest. */
    public static Optional<List<Integer>> shapeOf(Field field) {
        if (!TENSOR.isTypeOf(field)) {
            return Optional.empty();
        }
        JsonNode parameters;
        try {
            parameters = PARAMETERS.readTree(field.getMetadata().getOrDefault(PARAMETERS_KEY, ""));
        } catch (JsonProcessingException unknownShape) {
            return Optional.empty();
        }
        List<Integer> shape = new ArrayList<>();
        parameters.path("shape").forEach(length -> shape.add(length.asInt()));
        return shape.isEmpty() ? Optional.empty() : Optional.of(shape);
    }
}

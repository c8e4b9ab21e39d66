package dev.featuresink.zarr.format;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.annotation.Internal;

/** JSON as Python writes it, with a bare {@code NaN} or {@code Infinity} in attributes. */
@Internal
public final class ZarrJson {
    private static final ObjectMapper MAPPER =
            JsonMapper.builder()
                    .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                    .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
                    .build();

    private ZarrJson() {}

    public static ObjectNode object() {
        return MAPPER.createObjectNode();
    }

    /** Parses a file's content; {@code file} names it in an error. */
    public static ObjectNode parse(byte[] content, String file) {
        try {
            if (MAPPER.readTree(content) instanceof ObjectNode object) {
                return object;
            }
        } catch (IOException e) {
            throw new UnrecoverableException(
                    "%s is not valid JSON: %s".formatted(file, e.getMessage()), e);
        }
        throw new UnrecoverableException(file + " doesn't hold a JSON object.");
    }

    public static byte[] toBytes(JsonNode json) {
        try {
            return MAPPER.writeValueAsBytes(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The name of a codec, data type or the like, which is either text or an object. */
    static String nameOf(JsonNode extension) {
        return extension.isTextual() ? extension.asText() : extension.path("name").asText();
    }
}

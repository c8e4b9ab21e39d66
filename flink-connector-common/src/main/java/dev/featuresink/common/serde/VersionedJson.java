package dev.featuresink.common.serde;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The stored form of a record: a JSON object of its components, plus {@code format} and {@code
 * formatVersion}. The components' names are thus a stored format, which fixtures guard.
 */
@Internal
public record VersionedJson<T>(String format, int version, Class<T> type) implements Serializable {
    private static final ObjectMapper MAPPER =
            JsonMapper.builder()
                    .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
                    .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
                    .build();

    public byte[] encode(T value) {
        return encodeText(value).getBytes(StandardCharsets.UTF_8);
    }

    public String encodeText(T value) {
        ObjectNode json =
                MAPPER.createObjectNode().put("format", format).put("formatVersion", version);
        return json.setAll(MAPPER.<ObjectNode>valueToTree(value)).toString();
    }

    public T decode(byte[] bytes, String origin) {
        return decode(new String(bytes, StandardCharsets.UTF_8), origin);
    }

    /** Reads a value; {@code origin} says where it was found, for the error. */
    public T decode(String text, String origin) {
        try {
            JsonNode json = MAPPER.readTree(text);
            if (!(json instanceof ObjectNode object)
                    || !format.equals(json.path("format").asText())) {
                throw new IOException("it does not name that format");
            }
            int stored = json.path("formatVersion").asInt();
            if (stored != version) {
                throw new UnrecoverableException(
                        "%s is a %s of version %d, but this connector reads version %d. Upgrade the connector."
                                .formatted(origin, format, stored, version));
            }
            return MAPPER.treeToValue(object.remove(List.of("format", "formatVersion")), type);
        } catch (IOException e) {
            throw new UnrecoverableException(
                    "%s is not a readable %s. Put back an intact copy of it."
                            .formatted(origin, format),
                    e);
        }
    }
}

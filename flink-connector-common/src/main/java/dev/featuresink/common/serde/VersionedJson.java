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
 *
 * <p>Values are always written in the current version. JSON of an older version goes through each
 * later upgrade step before it becomes a record. JSON of a newer version is refused.
 *
 * @param version the current version, counted from 1
 * @param upgrades the steps from version 1 to 2, from 2 to 3, and so on up to the current version
 * @param <T> the record
 */
@Internal
public record VersionedJson<T>(String format, int version, Class<T> type, List<Upgrade> upgrades)
        implements Serializable {
    private static final ObjectMapper MAPPER =
            JsonMapper.builder()
                    .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
                    .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
                    .build();

    /** Changes the JSON of one version, in place, into the JSON of the next version. */
    @FunctionalInterface
    public interface Upgrade extends Serializable {
        /** The object holds the record's components, without the format's name and version. */
        void apply(ObjectNode components);
    }

    public VersionedJson {
        if (version != upgrades.size() + 1) {
            throw new IllegalArgumentException(
                    "Version %d of %s needs an upgrade step from each older version, but has %d."
                            .formatted(version, format, upgrades.size()));
        }
        upgrades = List.copyOf(upgrades);
    }

    /** A format that has no older version. */
    public VersionedJson(String format, int version, Class<T> type) {
        this(format, version, type, List.of());
    }

    public byte[] encode(T value) {
        return encodeText(value).getBytes(StandardCharsets.UTF_8);
    }

    public String encodeText(T value) {
        ObjectNode json =
                MAPPER.createObjectNode().put("format", format).put("formatVersion", version);
        return json.setAll(MAPPER.<ObjectNode>valueToTree(value)).toString();
    }

    /** Whether some other {@code VersionedJson} has encoded these bytes. */
    boolean namesAnotherFormat(byte[] bytes) {
        String text = new String(bytes, StandardCharsets.UTF_8);
        String opening = "{\"format\":\"";
        return text.startsWith(opening) && !text.startsWith(opening + format + "\"");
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
            JsonNode number = json.path("formatVersion");
            if (!number.isInt() || number.intValue() < 1) {
                throw new IOException("it names no version");
            }
            int stored = number.intValue();
            if (stored > version) {
                throw new UnrecoverableException(
                        "%s is a %s of version %d, but this connector reads no version after %d. Upgrade the connector."
                                .formatted(origin, format, stored, version));
            }
            object.remove(List.of("format", "formatVersion"));
            upgrade(object, stored);
            return MAPPER.treeToValue(object, type);
        } catch (IOException e) {
            throw new UnrecoverableException(
                    "%s is not a readable %s. Put back an intact copy of it."
                            .formatted(origin, format),
                    e);
        }
    }

    private void upgrade(ObjectNode components, int stored) throws IOException {
        for (int from = stored; from < version; from++) {
            try {
                upgrades.get(from - 1).apply(components);
            } catch (RuntimeException e) {
                throw new IOException("it lacks what version " + from + " must have", e);
            }
        }
    }
}

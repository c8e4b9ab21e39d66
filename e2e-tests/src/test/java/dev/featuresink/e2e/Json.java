package dev.featuresink.e2e;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Rows as maps and lists, in which numbers of equal value are equal however they were spelt. */
final class Json {
    private static final ObjectMapper MAPPER =
            JsonMapper.builder()
                    .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
                    .enable(JsonReadFeature.ALLOW_SINGLE_QUOTES)
                    .enable(JsonReadFeature.ALLOW_UNQUOTED_FIELD_NAMES)
                    .build();

    private Json() {}

    static String write(Object value) throws IOException {
        return MAPPER.writeValueAsString(value);
    }

    /** Parses an array of objects. Names need no quotes, and text may have single ones. */
    static List<Map<String, Object>> rows(String array) throws IOException {
        List<Map<String, Object>> rows = new ArrayList<>();
        MAPPER.readTree(array).forEach(row -> rows.add(fields(row)));
        return rows;
    }

    private static Map<String, Object> fields(JsonNode object) {
        Map<String, Object> fields = new LinkedHashMap<>();
        object.properties().forEach(field -> fields.put(field.getKey(), plain(field.getValue())));
        return fields;
    }

    private static @Nullable Object plain(JsonNode node) {
        List<@Nullable Object> elements = new ArrayList<>();
        return switch (node.getNodeType()) {
            case OBJECT -> fields(node);
            case ARRAY -> {
                node.forEach(element -> elements.add(plain(element)));
                yield elements;
            }
            case NUMBER -> new BigDecimal(node.asText()).stripTrailingZeros();
            case BOOLEAN -> node.booleanValue();
            default -> node.textValue();
        };
    }
}

package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Base64;

/** Reads a fill value as JSON spells it. */
final class FillValues {
    private FillValues() {}

    /** One element. No fill value, which format 2 allows, is zero or the empty string. */
    static Elements parse(ElementType type, JsonNode json) {
        Elements fill = Elements.allocate(type, 1);
        if (json.isNull() || json.isMissingNode()) {
            return fill;
        }
        String text = json.asText();
        try {
            if (type.isText()) {
                fill.setBytes(0, json.isTextual() ? textOf(type, text) : new byte[0]);
            } else if (json.isBoolean()) {
                fill.setLong(0, json.asBoolean() ? 1 : 0);
            } else if (text.startsWith("0x")) {
                fill.setLong(0, Long.parseUnsignedLong(text.substring(2), 16));
            } else if (type.kind() == ElementType.Kind.FLOAT) {
                fill.setDouble(0, Double.parseDouble(text));
            } else if (text.equals("NaT")) {
                fill.setLong(0, Long.MIN_VALUE);
            } else {
                fill.setLong(0, new BigDecimal(text).longValue());
            }
        } catch (IllegalArgumentException e) {
            throw new FormatException("its fill value %s is no %s".formatted(json, type), e);
        }
        return fill;
    }

    static byte[] textOf(ElementType type, String text) {
        return type.kind() == ElementType.Kind.BYTES || type.kind() == ElementType.Kind.FIXED_BYTES
                ? Base64.getDecoder().decode(text)
                : text.getBytes(StandardCharsets.UTF_8);
    }
}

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
                fill.setBytes(0, textOf(type, json));
            } else if (json.isBoolean()) {
                fill.setDouble(0, json.asDouble());
            } else if (text.startsWith("0x")) {
                fill.setLong(0, Long.parseUnsignedLong(text.substring(2), 16));
            } else if (type.kind() == ElementType.Kind.FLOAT) {
                fill.setDouble(0, Double.parseDouble(text));
            } else if (text.equals("NaT")) {
                fill.setLong(0, Long.MIN_VALUE);
            } else {
                BigDecimal number = new BigDecimal(text);
                fill.setLong(0, number.longValue());
                if (fill.getDouble(0) != number.doubleValue()) {
                    throw new IllegalArgumentException("it doesn't fit");
                }
            }
        } catch (IllegalArgumentException e) {
            throw new FormatException("its fill value %s is no %s".formatted(json, type), e);
        }
        return fill;
    }

    private static byte[] textOf(ElementType type, JsonNode json) {
        if (!type.isBytes()) {
            // zarr-python 2 gave arrays of strings the fill value 0, which now reads as "0".
            return json.asText().getBytes(StandardCharsets.UTF_8);
        }
        if (json.isTextual()) {
            return Base64.getDecoder().decode(json.asText());
        }
        // Format 3 also allows a list of the bytes' values.
        byte[] bytes = new byte[json.size()];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) json.path(i).asInt();
        }
        return bytes;
    }
}

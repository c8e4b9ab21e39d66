package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Set;

/**
 * One of numcodecs' filters that turn numbers into others: delta, fixedscaleoffset, astype, and
 * bitround and quantize, which lose precision and have nothing to undo.
 *
 * @param decoded the type before the filter
 * @param encoded the type after it
 */
record NumberFilter(String name, JsonNode configuration, RawBytes decoded, RawBytes encoded)
        implements BytesCodec {
    static final Set<String> NAMES =
            Set.of("delta", "fixedscaleoffset", "astype", "bitround", "quantize");

    static NumberFilter of(String name, JsonNode configuration, RawBytes input) {
        boolean astype = name.equals("astype");
        RawBytes decoded = layout(configuration.path(astype ? "decode_dtype" : "dtype"), input);
        RawBytes encoded = layout(configuration.path(astype ? "encode_dtype" : "astype"), decoded);
        if (decoded.type().isText() || encoded.type().isText()) {
            throw CodecParser.unknown(name + " on text");
        }
        return new NumberFilter(name, configuration, decoded, encoded);
    }

    private static RawBytes layout(JsonNode dtype, RawBytes otherwise) {
        if (!dtype.isTextual()) {
            return otherwise;
        }
        return dtype.asText().matches("[a-z]{3,}\\d*")
                ? new RawBytes(ElementType.named(dtype.asText()), false)
                : RawBytes.fromNumpy(dtype.asText());
    }

    @Override
    public byte[] decode(byte[] bytes, int limit) {
        int count = bytes.length / encoded.type().size();
        BytesCodec.checkSize((long) count * decoded.type().size(), limit);
        return decoded.encode(undo(encoded.decode(bytes, count)));
    }

    Elements undo(Elements stored) {
        int count = stored.count();
        Elements values = Elements.allocate(decoded.type(), count);
        boolean sums = name.equals("delta");
        if (name.equals("fixedscaleoffset")) {
            double scale = configuration.path("scale").asDouble(1);
            double offset = configuration.path("offset").asDouble();
            for (int i = 0; i < count; i++) {
                values.setDouble(i, stored.getDouble(i) / scale + offset);
            }
        } else if (isFloat(decoded) || isFloat(encoded)) {
            for (int i = 0; i < count; i++) {
                double value = stored.getDouble(i);
                values.setDouble(i, sums && i > 0 ? values.getDouble(i - 1) + value : value);
            }
        } else {
            for (int i = 0; i < count; i++) {
                values.setLong(i, stored.getLong(i) + (sums && i > 0 ? values.getLong(i - 1) : 0));
            }
        }
        return values;
    }

    private static boolean isFloat(RawBytes layout) {
        return layout.type().kind() == ElementType.Kind.FLOAT;
    }
}

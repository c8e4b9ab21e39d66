package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/** How an array marks missing values and packs numbers, as xarray understands it. */
@Internal
public final class CfValues {
    private final ElementType type;
    private final Elements markers;
    private final long[] markerBits;
    private final boolean packed;
    private final double scale;
    private final double offset;

    private CfValues(ArrayMetadata array) {
        JsonNode attributes = array.attributes();
        type = typeOf(array);
        packed = !type.isText() && (attributes.has("scale_factor") || attributes.has("add_offset"));
        scale = packed ? number(attributes, "scale_factor", 1) : 1;
        offset = packed ? number(attributes, "add_offset", 0) : 0;
        List<Elements> found = new ArrayList<>();
        // In format 2, xarray keeps _FillValue as the array's fill value.
        if (array.format() == 2
                && attributes.has("_ARRAY_DIMENSIONS")
                && array.json().hasNonNull("fill_value")) {
            found.add(array.fillValue());
        }
        for (String name : List.of("_FillValue", "missing_value")) {
            JsonNode given = attributes.path(name);
            for (JsonNode value : given.isArray() ? given : List.of(given)) {
                marker(array.type(), value).ifPresent(found::add);
            }
        }
        markers = Elements.allocate(type, found.size());
        for (int i = 0; i < found.size(); i++) {
            found.get(i).copyTo(0, markers, i, 1);
        }
        markerBits =
                IntStream.range(0, type.isText() ? 0 : found.size())
                        .mapToLong(markers::getLong)
                        .toArray();
    }

    public static CfValues of(ArrayMetadata array) {
        return array.parse(() -> new CfValues(array));
    }

    private static ElementType typeOf(ArrayMetadata array) {
        ElementType stored = array.type();
        if (stored.kind() != ElementType.Kind.INT) {
            return stored;
        }
        if (stored.size() == 1 && array.attributes().path("dtype").asText().equals("bool")) {
            return ElementType.BOOL;
        }
        return array.attributes().path("_Unsigned").asText().equals("true")
                ? new ElementType(ElementType.Kind.UINT, stored.size(), "")
                : stored;
    }

    private static double number(JsonNode attributes, String name, double otherwise) {
        JsonNode given = attributes.path(name);
        JsonNode value = given.isArray() && given.size() == 1 ? given.get(0) : given;
        if (!value.isNumber() && !value.isMissingNode()) {
            throw new FormatException("its %s %s is not a number".formatted(name, given));
        }
        return value.asDouble(otherwise);
    }

    /** Nothing for a marker that no element can equal. */
    private Optional<Elements> marker(ElementType stored, JsonNode value) {
        if (value.isMissingNode() || value.isNull()) {
            return Optional.empty();
        }
        Elements marker = Elements.allocate(stored, 1);
        if (stored.isText()) {
            return Optional.of(FillValues.parse(stored, value));
        }
        // In format 3, xarray writes a float as the Base64 of a double.
        if (value.asText().matches("[A-Za-z0-9+/]{11}=")) {
            byte[] bits = Base64.getDecoder().decode(value.asText());
            marker.setDouble(0, BytesCodec.littleEndian(bits, 8).getDouble());
            return Optional.of(marker);
        }
        if (stored.kind() == ElementType.Kind.FLOAT || value.isBoolean()) {
            return Optional.of(FillValues.parse(stored, value));
        }
        if (value.asText().matches("NaN|-?Infinity")) {
            return Optional.empty();
        }
        Elements whole = FillValues.parse(stored, value);
        double wanted = value.asDouble();
        return whole.getDouble(0) == wanted || retype(whole).getDouble(0) == wanted
                ? Optional.of(whole)
                : Optional.empty();
    }

    /** The stored type, but for the attributes {@code _Unsigned} and {@code dtype: bool}. */
    public ElementType type() {
        return type;
    }

    /** A chunk as {@link #type()}, without a copy. */
    public Elements retype(Elements stored) {
        return stored.type().kind() == type.kind() ? stored : Elements.wrap(type, stored.bytes());
    }

    /** The stored values that mean "missing", if any: {@code _FillValue} first. */
    public Elements markers() {
        return markers;
    }

    /** Whether an element of a {@link #retype retyped} chunk is a marker, or NaN. */
    public boolean isMissing(Elements chunk, int index) {
        if (type.kind() == ElementType.Kind.FLOAT) {
            double value = chunk.getDouble(index);
            for (int i = 0; i < markerBits.length; i++) {
                if (value == markers.getDouble(i)) {
                    return true;
                }
            }
            return Double.isNaN(value);
        }
        for (long marker : markerBits) {
            if (chunk.getLong(index) == marker) {
                return true;
            }
        }
        for (int i = 0; type.isText() && i < markers.count(); i++) {
            if (Arrays.equals(chunk.getBytes(index), markers.getBytes(i))) {
                return true;
            }
        }
        return false;
    }

    /** Whether the array has a {@code scale_factor} or an {@code add_offset}. */
    public boolean isPacked() {
        return packed;
    }

    public double unpack(double stored) {
        return stored * scale + offset;
    }

    /** The number to store, not yet rounded to the array's type. */
    public double pack(double value) {
        return (value - offset) / scale;
    }
}

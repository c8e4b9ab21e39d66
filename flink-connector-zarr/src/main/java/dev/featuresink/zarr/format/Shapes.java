package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/** Arithmetic on the shapes of arrays in C order. */
@Internal
public final class Shapes {
    private Shapes() {}

    static long[] parse(JsonNode json, String what, long least) {
        long[] shape = new long[json.size()];
        boolean valid = json.isArray();
        for (int i = 0; valid && i < shape.length; i++) {
            shape[i] = json.get(i).asLong();
            valid =
                    json.get(i).isIntegralNumber()
                            && json.get(i).canConvertToLong()
                            && shape[i] >= least;
        }
        if (!valid) {
            throw new FormatException(
                    "its %s '%s' is not a list of whole numbers from %d"
                            .formatted(what, json, least));
        }
        return shape;
    }

    static int[] parseChunk(JsonNode json, int rank) {
        long[] shape = parse(json, "chunk shape", 1);
        if (shape.length != rank || Arrays.stream(shape).anyMatch(n -> n > Integer.MAX_VALUE)) {
            throw new FormatException(
                    "its chunk shape %s doesn't suit %d dimensions".formatted(json, rank));
        }
        return Arrays.stream(shape).mapToInt(length -> (int) length).toArray();
    }

    /** The number of elements, or the largest long if there are more. */
    public static long count(int[] shape) {
        long count = 1;
        for (int length : shape) {
            count = count > Long.MAX_VALUE / length ? Long.MAX_VALUE : count * length;
        }
        return count;
    }

    /** How many elements apart the neighbours along each dimension are. */
    public static int[] strides(int[] shape) {
        int[] strides = new int[shape.length];
        for (int i = shape.length - 1, stride = 1; i >= 0; stride *= shape[i--]) {
            strides[i] = stride;
        }
        return strides;
    }

    /** Steps to the next position in C order. After the last, it returns false, at the first. */
    public static boolean advance(int[] position, int[] shape) {
        for (int i = position.length - 1; i >= 0; i--) {
            if (++position[i] < shape[i]) {
                return true;
            }
            position[i] = 0;
        }
        return false;
    }

    public static int offset(int[] position, int[] strides) {
        int offset = 0;
        for (int i = 0; i < position.length; i++) {
            offset += position[i] * strides[i];
        }
        return offset;
    }
}

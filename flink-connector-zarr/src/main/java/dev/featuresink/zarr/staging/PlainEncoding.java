package dev.featuresink.zarr.staging;

import dev.featuresink.zarr.format.Elements;
import java.nio.ByteBuffer;
import org.apache.flink.annotation.Internal;

/**
 * The uncompressed form of elements in staged files. A fixed-size element is its bytes. A string is
 * its length, then its bytes.
 */
@Internal
public final class PlainEncoding {
    private PlainEncoding() {}

    /** How many bytes the first {@code count} elements take. */
    public static int size(Elements elements, int count) {
        int size = count * elements.type().size();
        for (int i = 0; !elements.type().hasFixedSize() && i < count; i++) {
            size += Integer.BYTES + elements.getBytes(i).length;
        }
        return size;
    }

    /** Writes the first {@code count} elements. */
    public static void write(Elements elements, int count, ByteBuffer out) {
        out.put(elements.bytes(), 0, count * elements.type().size());
        for (int i = 0; !elements.type().hasFixedSize() && i < count; i++) {
            out.putInt(elements.getBytes(i).length).put(elements.getBytes(i));
        }
    }

    public static void read(ByteBuffer in, Elements elements, int from, int count) {
        int size = elements.type().size();
        in.get(elements.bytes(), from * size, count * size);
        for (int i = 0; size == 0 && i < count; i++) {
            byte[] text = new byte[in.getInt()];
            in.get(text);
            elements.setBytes(from + i, text);
        }
    }
}

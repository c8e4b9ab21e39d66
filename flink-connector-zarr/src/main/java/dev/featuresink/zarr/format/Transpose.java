package dev.featuresink.zarr.format;

import java.util.Arrays;

/** Stores a chunk with its dimensions in another order. */
final class Transpose implements ElementCodec {
    private final int[] storedShape;
    private final int[] strides;
    private final ElementCodec next;

    Transpose(int[] shape, int[] order, ElementCodec next) {
        this.storedShape = permute(shape, order);
        this.strides = permute(Shapes.strides(shape), order);
        this.next = next;
    }

    static int[] permute(int[] values, int[] order) {
        return Arrays.stream(order).map(dimension -> values[dimension]).toArray();
    }

    @Override
    public Elements decode(byte[] encoded, int count) {
        return reorder(next.decode(encoded, count), true);
    }

    @Override
    public byte[] encode(Elements elements) {
        return next.encode(reorder(elements, false));
    }

    private Elements reorder(Elements from, boolean decoding) {
        Elements to = Elements.allocate(from.type(), from.count());
        int[] position = new int[storedShape.length];
        int stored = 0;
        do {
            int logical = Shapes.offset(position, strides);
            from.copyTo(decoding ? stored : logical, to, decoding ? logical : stored, 1);
            stored++;
        } while (Shapes.advance(position, storedShape));
        return to;
    }

    @Override
    public boolean encodes() {
        return next.encodes();
    }
}

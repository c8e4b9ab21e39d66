package dev.featuresink.lance.arrow.write;

/** Builds a column of decimals, 16-bit floats, unsigned integers, times or fixed-size binaries. */
final class EncodedBuilder extends FixedWidthBuilder {
    private final ValueEncoding.Writer writer;

    EncodedBuilder(Column column, BatchMemory memory, ValueEncoding encoding) {
        super(column, memory, encoding.width());
        writer = encoding.writer();
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        writer.write(values.upTo((index + 1L) * width), index * width, cells, at);
    }
}

package dev.featuresink.lance.arrow.write;

/** Builds a column of bits. */
final class BooleanBuilder extends ColumnBuilder {
    private final Buffer values;

    BooleanBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        values = memory.newBuffer();
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        values.putBit(index, cells.getBoolean(at));
    }

    @Override
    void setBlank(int index) {
        values.putBit(index, false);
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        long length = (count + 7L) / 8;
        parts.buffers.add(values.slice(length));
        parts.leaves.add(new BatchParts.Leaf(length, nestingBytes));
    }
}

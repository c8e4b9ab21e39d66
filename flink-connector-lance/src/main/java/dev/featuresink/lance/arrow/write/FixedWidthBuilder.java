package dev.featuresink.lance.arrow.write;

/** Builds a column whose values all have the same size. */
abstract class FixedWidthBuilder extends ColumnBuilder {
    final Buffer values;
    final int width;

    FixedWidthBuilder(Column column, BatchMemory memory, int width) {
        super(column, memory);
        this.values = memory.newBuffer();
        this.width = width;
    }

    @Override
    final void setBlank(int index) {
        values.fill((long) index * width, (index + 1L) * width, (byte) 0);
    }

    @Override
    final void exportValues(int count, long nestingBytes, BatchParts parts) {
        long length = (long) count * width;
        parts.buffers.add(values.slice(length));
        parts.leaves.add(new BatchParts.Leaf(length, nestingBytes));
    }
}

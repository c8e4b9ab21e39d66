package dev.featuresink.lance.arrow.write;

import org.apache.flink.table.data.ArrayData;

/** Builds a column of arrays of any length. */
final class ListBuilder extends ColumnBuilder {
    private final Offsets offsets;
    private final ColumnBuilder items;

    ListBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        offsets = new Offsets(column, memory);
        items =
                column.child(
                                "[]",
                                column.type().getChildren().get(0),
                                column.field().getChildren().get(0))
                        .newBuilder(memory);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        ArrayData array = cells.getArray(at);
        items.setAll(offsets.setLength(index, array.size()), array);
    }

    @Override
    void setBlank(int index) {
        offsets.setLength(index, 0);
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        parts.buffers.add(offsets.export(count));
        items.export(offsets.start(count), nestingBytes + (long) count * Long.BYTES, parts);
    }
}

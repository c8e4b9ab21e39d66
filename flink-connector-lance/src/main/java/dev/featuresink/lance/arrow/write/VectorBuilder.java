package dev.featuresink.lance.arrow.write;

import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/** Builds a column of arrays of one fixed length. */
final class VectorBuilder extends ColumnBuilder {
    private final int dimension;
    private final ColumnBuilder items;

    VectorBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        dimension = ((ArrowType.FixedSizeList) column.field().getType()).getListSize();
        // Lance can't read back a page of vectors whose elements are all null.
        LogicalType element = column.type().getChildren().get(0).copy(false);
        items = column.child("[]", element, column.field().getChildren().get(0)).newBuilder(memory);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        setVector(index, cells.getArray(at));
    }

    @Override
    void setValue(int index, RowData row, int at) {
        setVector(index, row.getArray(at));
    }

    private void setVector(int index, ArrayData array) {
        if (array.size() != dimension) {
            String unit =
                    switch (items.column.type().getTypeRoot()) {
                        case FLOAT -> "floats";
                        case DOUBLE -> "doubles";
                        default -> "integers";
                    };
            throw column.refuse(
                    "holds %d %s, but a row has %d.".formatted(dimension, unit, array.size()));
        }
        items.setAll(index * dimension, array);
    }

    @Override
    void setBlank(int index) {
        for (int i = 0; i < dimension; i++) {
            items.setBlank(index * dimension + i);
        }
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        items.export(count * dimension, nestingBytes, parts);
    }
}

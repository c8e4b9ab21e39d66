package dev.featuresink.lance.arrow.write;

import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Builds a column of rows, or the table's own columns, in the table's order. */
final class StructBuilder extends ColumnBuilder {
    private final ColumnBuilder[] children;
    private final int[] positions;

    StructBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        List<String> names = LogicalTypeChecks.getFieldNames(column.type());
        List<LogicalType> types = LogicalTypeChecks.getFieldTypes(column.type());
        String separator = column.path().isEmpty() ? "" : ".";
        children = new ColumnBuilder[names.size()];
        positions = new int[names.size()];
        for (int i = 0; i < children.length; i++) {
            Field field = column.field().getChildren().get(i);
            positions[i] = names.indexOf(field.getName());
            children[i] =
                    column.child(separator + field.getName(), types.get(positions[i]), field)
                            .newBuilder(memory);
        }
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        setFields(index, cells.getRow(at, children.length));
    }

    void setFields(int index, RowData row) {
        if (row.getArity() != children.length) {
            throw column.refuse(
                    "expects %d fields, but a row has %d."
                            .formatted(children.length, row.getArity()));
        }

        int i = 0;
        try {
            for (; i < children.length; i++) {
                setField(children[i], index, row, positions[i]);
            }
        } catch (ClassCastException e) {
            Column child = children[i].column;
            throw child.refuse(
                    "is %s, but a row has a value of another type: %s"
                            .formatted(child.type().asSummaryString(), e.getMessage()));
        }
    }

    private static void setField(ColumnBuilder child, int index, RowData row, int at) {
        if (row.isNullAt(at)) {
            child.setNull(index);
            return;
        }
        child.markValid(index);
        // The test spares the commonest columns a virtual call.
        if (child instanceof NumberBuilder numbers) {
            numbers.setValue(index, row, at);
        } else {
            child.setValue(index, row, at);
        }
    }

    @Override
    void setBlank(int index) {
        for (ColumnBuilder child : children) {
            child.setAbsent(index);
        }
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        for (ColumnBuilder child : children) {
            child.export(count, nestingBytes, parts);
        }
    }
}

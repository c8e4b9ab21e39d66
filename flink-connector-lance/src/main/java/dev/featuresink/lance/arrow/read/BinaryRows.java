package dev.featuresink.lance.arrow.read;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.writer.BinaryRowWriter;
import org.apache.flink.table.data.writer.BinaryWriter;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Copies rows of a batch into Flink's binary form. Flink would do that itself for a shuffle or a
 * sink, but boxes every number on the way, which is most of the cost of reading a wide table.
 */
@Internal
public final class BinaryRows {
    private final LogicalTypeRoot[] roots;
    private final List<LogicalType> types;
    private final List<TypeSerializer<Object>> serializers;
    private final BinaryRowData row;
    private final BinaryRowWriter writer;

    public BinaryRows(RowType type) {
        types = type.getChildren();
        roots = types.stream().map(LogicalType::getTypeRoot).toArray(LogicalTypeRoot[]::new);
        serializers = types.stream().map(InternalSerializers::<Object>create).toList();
        row = new BinaryRowData(roots.length);
        writer = new BinaryRowWriter(row);
    }

    /** A row that outlives the batch. */
    @SuppressWarnings("deprecation") // Its replacement writes only the elements of arrays.
    public RowData copyOf(ArrowRows batch, int index) {
        writer.reset();
        for (int i = 0; i < roots.length; i++) {
            ArrowColumn column = batch.column(i);
            if (column.isNullAt(index)) {
                writer.setNullAt(i);
                continue;
            }
            switch (roots[i]) {
                case INTEGER -> writer.writeInt(i, column.getInt(index));
                case BIGINT -> writer.writeLong(i, column.getLong(index));
                case FLOAT -> writer.writeFloat(i, column.getFloat(index));
                case DOUBLE -> writer.writeDouble(i, column.getDouble(index));
                default ->
                        BinaryWriter.write(
                                writer,
                                i,
                                requireNonNull(column.valueAt(index)),
                                types.get(i),
                                serializers.get(i));
            }
        }
        writer.complete();
        return row.copy();
    }
}

package dev.featuresink.lance.arrow.write;

import java.nio.ByteBuffer;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.types.logical.LogicalTypeFamily;

/** Builds a column of numbers that Arrow holds bit for bit as Flink does. */
final class NumberBuilder extends FixedWidthBuilder {
    private final boolean floating;

    NumberBuilder(Column column, BatchMemory memory, int width) {
        super(column, memory, width);
        floating = column.type().is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        switch (width) {
            case Byte.BYTES -> values.upTo(index + 1L).put(index, cells.getByte(at));
            case Short.BYTES ->
                    values.upTo((index + 1L) * width).putShort(index * width, cells.getShort(at));
            case Integer.BYTES ->
                    values.putInt(
                            index,
                            floating
                                    ? Float.floatToRawIntBits(cells.getFloat(at))
                                    : cells.getInt(at));
            default ->
                    values.putLong(
                            index,
                            floating
                                    ? Double.doubleToRawLongBits(cells.getDouble(at))
                                    : cells.getLong(at));
        }
    }

    @Override
    void setValue(int index, RowData row, int at) {
        if (width == Long.BYTES) {
            values.putLong(
                    index,
                    floating ? Double.doubleToRawLongBits(row.getDouble(at)) : row.getLong(at));
        } else if (width == Integer.BYTES) {
            values.putInt(
                    index, floating ? Float.floatToRawIntBits(row.getFloat(at)) : row.getInt(at));
        } else {
            super.setValue(index, row, at);
        }
    }

    @Override
    boolean copyValues(int start, ArrayData array) {
        long end = ((long) start + array.size()) * width;
        if (array instanceof BinaryArrayData binary && !binary.anyNull()) {
            values.upTo(end);
            int first = binary.getOffset() + BinaryArrayData.calculateHeaderInBytes(array.size());
            values.put((long) start * width, binary.getSegments(), first, array.size() * width);
            return true;
        }
        if (array instanceof GenericArrayData generic && generic.isPrimitiveArray()) {
            values.upTo(end);
            ByteBuffer target = values.bytes();
            switch (column.type().getTypeRoot()) {
                case TINYINT -> target.put(start, array.toByteArray());
                case SMALLINT -> target.asShortBuffer().put(start, array.toShortArray());
                case BIGINT -> target.asLongBuffer().put(start, array.toLongArray());
                case FLOAT -> target.asFloatBuffer().put(start, array.toFloatArray());
                case DOUBLE -> target.asDoubleBuffer().put(start, array.toDoubleArray());
                default -> target.asIntBuffer().put(start, array.toIntArray());
            }
            return true;
        }
        return false;
    }
}

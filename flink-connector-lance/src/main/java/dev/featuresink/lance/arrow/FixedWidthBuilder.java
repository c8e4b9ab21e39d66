package dev.featuresink.lance.arrow;

import java.nio.ByteBuffer;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.binary.BinaryArrayData;

/** Builds a column of numbers, decimals, times or fixed-size binaries. */
final class FixedWidthBuilder extends ColumnBuilder {
    private final Buffer values;
    private final int width;
    private final ValueEncoding.Writer writer;
    private final boolean storedAsInFlink;

    FixedWidthBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        ValueEncoding encoding = ValueEncoding.of(column);
        values = memory.newBuffer();
        width = encoding.width();
        writer = encoding.writer();
        storedAsInFlink =
                FlinkTypes.isVectorElement(column.type())
                        && !column.field().getType().equals(DefaultFields.HALF);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        writer.write(values.upTo((index + 1L) * width), index * width, cells, at);
    }

    @Override
    void setBlank(int index) {
        values.fill((long) index * width, (index + 1L) * width, (byte) 0);
    }

    @Override
    boolean copyValues(int start, ArrayData array) {
        if (!storedAsInFlink) {
            return false;
        }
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
                case INTEGER -> target.asIntBuffer().put(start, array.toIntArray());
                case BIGINT -> target.asLongBuffer().put(start, array.toLongArray());
                case FLOAT -> target.asFloatBuffer().put(start, array.toFloatArray());
                default -> target.asDoubleBuffer().put(start, array.toDoubleArray());
            }
            return true;
        }
        return false;
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        long length = (long) count * width;
        parts.buffers.add(values.slice(length));
        parts.leaves.add(new BatchParts.Leaf(length, nestingBytes));
    }
}

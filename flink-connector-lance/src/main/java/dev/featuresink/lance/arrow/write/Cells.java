package dev.featuresink.lance.arrow.write;

import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinarySection;
import org.jspecify.annotations.Nullable;

/** The fields of a row or the elements of an array, which in Flink share no interface. */
final class Cells {
    private static final ArrayData NO_ARRAY = new GenericArrayData(new int[0]);

    private @Nullable RowData row;
    private ArrayData array = NO_ARRAY;

    Cells of(RowData fields) {
        row = fields;
        return this;
    }

    Cells of(ArrayData elements) {
        row = null;
        array = elements;
        return this;
    }

    /** Whether the cells lie in Flink's memory segments. */
    boolean isBinaryForm() {
        return (row != null ? row : array) instanceof BinarySection;
    }

    boolean getBoolean(int at) {
        return row != null ? row.getBoolean(at) : array.getBoolean(at);
    }

    byte getByte(int at) {
        return row != null ? row.getByte(at) : array.getByte(at);
    }

    short getShort(int at) {
        return row != null ? row.getShort(at) : array.getShort(at);
    }

    int getInt(int at) {
        return row != null ? row.getInt(at) : array.getInt(at);
    }

    long getLong(int at) {
        return row != null ? row.getLong(at) : array.getLong(at);
    }

    float getFloat(int at) {
        return row != null ? row.getFloat(at) : array.getFloat(at);
    }

    double getDouble(int at) {
        return row != null ? row.getDouble(at) : array.getDouble(at);
    }

    StringData getString(int at) {
        return row != null ? row.getString(at) : array.getString(at);
    }

    byte[] getBinary(int at) {
        return row != null ? row.getBinary(at) : array.getBinary(at);
    }

    DecimalData getDecimal(int at, int precision, int scale) {
        return row != null
                ? row.getDecimal(at, precision, scale)
                : array.getDecimal(at, precision, scale);
    }

    TimestampData getTimestamp(int at, int precision) {
        return row != null ? row.getTimestamp(at, precision) : array.getTimestamp(at, precision);
    }

    ArrayData getArray(int at) {
        return row != null ? row.getArray(at) : array.getArray(at);
    }

    MapData getMap(int at) {
        return row != null ? row.getMap(at) : array.getMap(at);
    }

    RowData getRow(int at, int arity) {
        return row != null ? row.getRow(at, arity) : array.getRow(at, arity);
    }
}

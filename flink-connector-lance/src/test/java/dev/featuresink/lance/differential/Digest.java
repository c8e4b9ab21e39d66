package dev.featuresink.lance.differential;

import java.math.BigInteger;
import java.util.List;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Boils a value down to 32 bits, so that a million rows are cheap to keep and to compare. {@code
 * digest-table.js} computes the same from the Arrow buffers that LanceDB gives.
 */
@FunctionalInterface
interface Digest {
    /** The bits of a blob's digest that hold its size, which is all that LanceDB's scan gives. */
    int BLOB_SIZE = 0xffff;

    int add(int digest, Object value);

    static Digest ofBlob() {
        return (digest, value) ->
                value instanceof byte[] blob
                        ? (bytes(digest, blob) & ~BLOB_SIZE) | (blob.length & BLOB_SIZE)
                        : 0;
    }

    static Digest of(LogicalType type) {
        Digest present = ofPresent(type);
        return (digest, value) ->
                value == null ? mix(digest, 1) : present.add(mix(digest, 2), value);
    }

    private static Digest ofPresent(LogicalType type) {
        List<LogicalType> children = type.getChildren();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> (digest, value) -> mix(digest, (Boolean) value ? 1 : 0);
            case TINYINT, SMALLINT, INTEGER, DATE, INTERVAL_YEAR_MONTH, TIME_WITHOUT_TIME_ZONE ->
                    (digest, value) -> mix(digest, ((Number) value).intValue());
            case BIGINT, INTERVAL_DAY_TIME -> (digest, value) -> wide(digest, (Long) value);
            case FLOAT -> (digest, value) -> mix(digest, Float.floatToRawIntBits((Float) value));
            case DOUBLE ->
                    (digest, value) -> wide(digest, Double.doubleToRawLongBits((Double) value));
            case DECIMAL ->
                    (digest, value) -> {
                        BigInteger whole = ((DecimalData) value).toBigDecimal().unscaledValue();
                        return wide(
                                wide(digest, whole.longValue()), whole.shiftRight(64).longValue());
                    };
            case CHAR, VARCHAR -> (digest, value) -> bytes(digest, ((StringData) value).toBytes());
            case BINARY, VARBINARY -> (digest, value) -> bytes(digest, (byte[]) value);
            case ARRAY -> ofArray(children.get(0));
            case MAP -> ofMap(children.get(0), children.get(1));
            case MULTISET -> ofMap(children.get(0), new IntType());
            case ROW -> ofRow(children);
            default -> ofTimestamp(LogicalTypeChecks.getPrecision(type));
        };
    }

    private static Digest ofTimestamp(int precision) {
        long nanosPerTick = (long) Math.pow(10, 9 - precision);
        return (digest, value) -> {
            TimestampData time = (TimestampData) value;
            long nanos = time.getMillisecond() * 1_000_000 + time.getNanoOfMillisecond();
            return wide(digest, nanos / nanosPerTick);
        };
    }

    private static Digest ofArray(LogicalType element) {
        ArrayData.ElementGetter getter = ArrayData.createElementGetter(element.copy(true));
        Digest item = of(element);
        return (digest, value) -> {
            ArrayData array = (ArrayData) value;
            int sum = mix(digest, array.size());
            for (int i = 0; i < array.size(); i++) {
                sum = item.add(sum, getter.getElementOrNull(array, i));
            }
            return sum;
        };
    }

    private static Digest ofMap(LogicalType key, LogicalType mapped) {
        Digest keys = ofArray(key);
        Digest values = ofArray(mapped);
        return (digest, value) ->
                values.add(
                        keys.add(digest, ((MapData) value).keyArray()),
                        ((MapData) value).valueArray());
    }

    private static Digest ofRow(List<LogicalType> types) {
        Digest[] fields = types.stream().map(Digest::of).toArray(Digest[]::new);
        RowData.FieldGetter[] getters = getters(types);
        return (digest, value) -> {
            int sum = digest;
            for (int i = 0; i < fields.length; i++) {
                sum = fields[i].add(sum, getters[i].getFieldOrNull((RowData) value));
            }
            return sum;
        };
    }

    /** They look for a null even where the type allows none. */
    static RowData.FieldGetter[] getters(List<LogicalType> types) {
        RowData.FieldGetter[] getters = new RowData.FieldGetter[types.size()];
        for (int i = 0; i < getters.length; i++) {
            getters[i] = RowData.createFieldGetter(types.get(i).copy(true), i);
        }
        return getters;
    }

    private static int bytes(int digest, byte[] bytes) {
        int sum = mix(digest, bytes.length);
        for (byte each : bytes) {
            sum = mix(sum, each & 0xff);
        }
        return sum;
    }

    private static int wide(int digest, long value) {
        return mix(mix(digest, (int) value), (int) (value >> 32));
    }

    private static int mix(int digest, int word) {
        return Integer.rotateLeft((digest ^ word) * 0x9E3779B1, 15) + 1;
    }
}

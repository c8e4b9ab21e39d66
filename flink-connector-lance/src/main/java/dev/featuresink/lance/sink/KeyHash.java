package dev.featuresink.lance.sink;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * The hash by which a key is sent to its writer. Two values that Lance stores as the same key get
 * the same hash. It must not change: rows in an unaligned checkpoint were routed by it.
 */
final class KeyHash implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowData.FieldGetter[] parts;

    /** For rows that have the key's columns at these positions. */
    KeyHash(RowType rowType, int... positions) {
        parts =
                Arrays.stream(positions)
                        .mapToObj(
                                at ->
                                        RowData.createFieldGetter(
                                                rowType.getTypeAt(at).copy(true), at))
                        .toArray(RowData.FieldGetter[]::new);
    }

    int of(RowData row) {
        int hash = 0;
        for (RowData.FieldGetter part : parts) {
            hash = 31 * hash + hashOf(part.getFieldOrNull(row));
        }
        return hash;
    }

    /**
     * Whether two rows have the same key as Flink sees it. Lance may store different keys as one.
     */
    boolean isSameKey(RowData one, RowData other) {
        for (RowData.FieldGetter part : parts) {
            if (!Objects.deepEquals(part.getFieldOrNull(one), part.getFieldOrNull(other))) {
                return false;
            }
        }
        return true;
    }

    private static int hashOf(@Nullable Object value) {
        if (value instanceof TimestampData time) {
            return Long.hashCode(Math.floorDiv(time.getMillisecond(), 1000));
        }
        if (value instanceof DecimalData decimal) {
            return decimal.toBigDecimal().stripTrailingZeros().hashCode();
        }
        return value instanceof byte[] bytes ? Arrays.hashCode(bytes) : Objects.hashCode(value);
    }
}

package dev.featuresink.common.lanes;

import dev.featuresink.common.UnrecoverableException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;

/** Reads a row's event time, in milliseconds since 1970. */
record TimeColumn(String name, int position, LogicalType type) {
    static TimeColumn of(RowType columns, String name) {
        int position = columns.getFieldIndex(name);
        LogicalType type = columns.getTypeAt(position);
        if (!type.isAnyOf(
                LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE,
                LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE,
                LogicalTypeRoot.BIGINT)) {
            throw new IllegalArgumentException(
                    "Column '%s' is %s, and can't be the event time. Choose a timestamp, or a BIGINT of milliseconds since 1970."
                            .formatted(name, type.asSummaryString()));
        }
        return new TimeColumn(name, position, type);
    }

    long timeOf(RowData row) {
        if (row.isNullAt(position)) {
            throw new UnrecoverableException(
                    "Column '%s' is the event time, but a row has null. Delete such rows, or compute a time for them with COALESCE."
                            .formatted(name));
        }
        if (type instanceof TimestampType plain) {
            return row.getTimestamp(position, plain.getPrecision()).getMillisecond();
        }
        return type instanceof LocalZonedTimestampType zoned
                ? row.getTimestamp(position, zoned.getPrecision()).getMillisecond()
                : row.getLong(position);
    }
}

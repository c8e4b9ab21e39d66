package dev.featuresink.zarr.table;

import dev.featuresink.common.options.SinkBuilder;
import dev.featuresink.common.table.FormatTableSink;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSinkOptions;
import org.apache.flink.table.data.RowData;

/** A SQL table's Zarr sink. */
final class ZarrTableSink extends FormatTableSink {
    ZarrTableSink(SqlTable table) {
        super(table, ZarrSinkOptions.ALL);
    }

    @Override
    protected SinkBuilder<RowData, ?> newBuilder() {
        if (!table.primaryKey().isEmpty()) {
            throw new IllegalArgumentException(
                    "The sink only appends, so it can't keep a PRIMARY KEY unique. Remove the"
                            + " key.");
        }
        return ZarrSink.builder();
    }

    @Override
    protected FormatTableSink duplicate() {
        return new ZarrTableSink(table);
    }
}

package dev.featuresink.zarr;

import dev.featuresink.common.lanes.SourceTime;
import dev.featuresink.zarr.source.Scan;
import dev.featuresink.zarr.source.ScanSource;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Reads a Zarr group as rows: one for each combination of its dimensions' positions.
 *
 * <pre>{@code
 * ZarrSource source = ZarrSource.builder().setPath("s3://weather/era5.zarr").build();
 * DataStream<RowData> rows = env.fromSource(source, WatermarkStrategy.noWatermarks(), "era5");
 * }</pre>
 *
 * <p>With object reuse, a row is valid only until the next one is emitted.
 */
@PublicEvolving
public final class ZarrSource extends ScanSource implements ResultTypeQueryable<RowData> {
    private static final long serialVersionUID = 1L;

    @Internal
    public ZarrSource(Scan scan) {
        super(scan);
    }

    @Internal
    public ZarrSource(Scan scan, @Nullable SourceTime eventTime) {
        super(scan, eventTime);
    }

    public static ZarrSourceBuilder builder() {
        return new ZarrSourceBuilder();
    }

    /** The columns of its rows, which come from the store unless the builder was given them. */
    public RowType getSchema() {
        return rowType();
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return InternalTypeInfo.of(rowType());
    }
}

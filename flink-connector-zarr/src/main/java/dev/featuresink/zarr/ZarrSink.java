package dev.featuresink.zarr;

import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.sink.ExactlyOnceSink;
import dev.featuresink.zarr.sink.ZarrFormat;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;

/**
 * Writes a stream into a Zarr v3 store exactly once, as a table of rows or as a grid that grows
 * along time. Each checkpoint becomes visible at once, and the store needs no library but xarray.
 *
 * <pre>{@code
 * stream.sinkTo(
 *         ZarrSink.builder(Reading.class)
 *                 .setPath("s3://weather/readings.zarr")
 *                 .setGrid("time", "lat", "lon")
 *                 .setCoordinateRange("lat", -90, 90, 0.25)
 *                 .setCoordinateRange("lon", 0, 359.75, 0.25)
 *                 .build());
 * }</pre>
 *
 * @param <T> the type of the stream's elements
 */
@PublicEvolving
public final class ZarrSink<T> extends ExactlyOnceSink<T> {
    private static final long serialVersionUID = 1L;

    ZarrSink(ZarrFormat format, RowConverter<T> converter, CommitPolicy policy) {
        super(format, converter, policy);
    }

    /** Starts a sink for {@link RowData}, which needs a schema. */
    public static ZarrSinkBuilder<RowData> builder() {
        return builder(RowData.class);
    }

    /** Starts a sink for a POJO or a record, or for a {@code Row} with a schema. */
    public static <T> ZarrSinkBuilder<T> builder(Class<T> elementClass) {
        return new ZarrSinkBuilder<>(elementClass);
    }
}

package dev.featuresink.zarr.source;

import dev.featuresink.common.lanes.LaneFormat;
import dev.featuresink.common.lanes.SourceTime;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.zarr.format.ChunkReader;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.table.types.logical.RowType;

/** Reads a store in event time. */
record ZarrLanes(Scan scan, SourceTime eventTime) implements LaneFormat<ZarrCursor> {
    static final VersionedJson<ZarrCursor> CURSORS =
            new VersionedJson<>("zarr-cursor", 1, ZarrCursor.class);

    @Override
    public RowType columns() {
        return scan.table().rowType();
    }

    @Override
    public Boundedness boundedness() {
        return scan.following() == null ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public Duration interval() {
        return scan.following() == null ? Duration.ZERO : scan.following().interval();
    }

    @Override
    public String signature() {
        return scan.signature();
    }

    @Override
    public VersionedJson<ZarrCursor> cursors() {
        return CURSORS;
    }

    @Override
    public ZarrCursor start() throws IOException, InterruptedException {
        Discovery discovery = new Discovery(scan, (storedBytes, decodedBytes) -> {});
        while (true) {
            Optional<List<Long>> shape = discovery.shapeNow();
            if (shape.isPresent()) {
                return new ZarrCursor(discovery.first(shape.get()), false);
            }
            Thread.sleep(interval().toMillis());
        }
    }

    @Override
    public Opener<ZarrCursor> opener(SourceReaderMetricGroup metrics) {
        ChunkReader.Listener counters = ReadMetrics.ofReader(metrics);
        return (lane, lanes) ->
                new ZarrLaneTable(
                        this, lane, lanes, scan.table().store().location().openStore(), counters);
    }

    @Override
    public String toString() {
        return scan.table().store().toString();
    }
}

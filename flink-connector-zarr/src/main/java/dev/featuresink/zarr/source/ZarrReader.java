package dev.featuresink.zarr.source;

import dev.featuresink.common.source.PrefetchingReader;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Reads splits one tile at a time. */
final class ZarrReader extends PrefetchingReader<ZarrSplit> {
    private final Scan scan;
    private final ObjectStore store;
    private final ReadMetrics metrics;
    private final TileLoader loader;
    private final Batches batches;

    ZarrReader(Scan scan, SourceReaderContext context) throws IOException {
        super(context, "zarr-chunk-reader");
        this.scan = scan;
        this.store = scan.table().store().location().openStore();
        this.metrics = ReadMetrics.in(context.metricGroup());
        this.loader = new TileLoader(scan.table(), store, metrics, scan.following() != null);
        this.batches = new Batches(scan.table());
    }

    @Override
    protected Optional<Rows> begin(ZarrSplit split) throws IOException {
        if (!scan.aggregates().isEmpty()) {
            return split.nextRow() > 0
                    ? Optional.empty()
                    : Optional.of(Rows.of(Summaries.of(scan, split.box(), store, metrics)));
        }
        loader.begin(split);
        return load();
    }

    @Override
    protected Optional<Rows> load() throws IOException {
        return Optional.ofNullable(loader.next()).map(TileRows::new);
    }

    private final class TileRows implements Rows {
        private final Tile tile;

        TileRows(Tile tile) {
            this.tile = tile;
        }

        @Override
        public void open() {
            batches.begin(tile);
        }

        @Override
        public @Nullable RowData next() {
            return batches.next();
        }
    }

    @Override
    protected ZarrSplit remainder(ZarrSplit split, long emittedRows) {
        return split.after(emittedRows);
    }

    @Override
    protected void release() throws IOException {
        store.close();
    }
}

package dev.featuresink.zarr.source;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/**
 * Emits the rows of one split after another. A second thread loads the next tile meanwhile, so a
 * slow store never holds up a checkpoint.
 */
final class ZarrReader implements SourceReader<RowData, ZarrSplit> {
    private static final int ROWS_PER_POLL = 256;

    private final Scan scan;
    private final SourceReaderContext context;
    private final ObjectStore store;
    private final ReadMetrics metrics;
    private final TileLoader loader;
    private final Batches batches;
    private final Deque<ZarrSplit> splits = new ArrayDeque<>();
    private final ExecutorService background =
            Executors.newSingleThreadExecutor(ZarrReader::daemon);

    /** The first split's next part; null until that split is begun. */
    private @Nullable CompletableFuture<Part> loading;

    private CompletableFuture<@Nullable Void> assigned = new CompletableFuture<>();
    private long emitted;
    private boolean inTile;
    private boolean noMoreSplits;

    /** A tile, the row of aggregates, or neither at the end of a split. */
    private record Part(@Nullable Tile tile, @Nullable RowData summary) {}

    ZarrReader(Scan scan, SourceReaderContext context) throws IOException {
        this.scan = scan;
        this.context = context;
        this.store = scan.table().store().location().openStore();
        this.metrics = ReadMetrics.in(context.metricGroup());
        this.loader = new TileLoader(scan.table(), store, metrics, scan.following() != null);
        this.batches = new Batches(scan.table());
    }

    private static Thread daemon(Runnable task) {
        Thread thread = new Thread(task, "zarr-chunk-reader");
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public void start() {
        if (splits.isEmpty()) {
            context.sendSplitRequest();
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<RowData> output) throws IOException {
        try {
            return inTile ? emitRows(output) : advance(output);
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    private InputStatus emitRows(ReaderOutput<RowData> output) {
        for (int i = 0; i < ROWS_PER_POLL; i++) {
            RowData row = batches.next();
            if (row == null) {
                inTile = false;
                break;
            }
            output.collect(row);
            emitted++;
        }
        return InputStatus.MORE_AVAILABLE;
    }

    private InputStatus advance(ReaderOutput<RowData> output) throws IOException {
        if (splits.isEmpty()) {
            return noMoreSplits ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
        }
        if (loading == null) {
            ZarrSplit split = splits.getFirst();
            loading = load(() -> begin(split));
        }
        if (!loading.isDone()) {
            return InputStatus.NOTHING_AVAILABLE;
        }
        Part part = await(loading);
        if (part.tile() != null) {
            batches.begin(part.tile());
            inTile = true;
            loading = load(() -> new Part(loader.next(), null));
            return InputStatus.MORE_AVAILABLE;
        }
        if (part.summary() != null) {
            output.collect(part.summary());
        }
        splits.removeFirst();
        emitted = 0;
        loading = null;
        if (splits.isEmpty() && !noMoreSplits) {
            assigned = new CompletableFuture<>();
            context.sendSplitRequest();
        }
        return InputStatus.MORE_AVAILABLE;
    }

    private Part begin(ZarrSplit split) throws IOException {
        if (!scan.aggregates().isEmpty()) {
            return new Part(null, Summaries.of(scan, split.box(), store, metrics));
        }
        loader.begin(split);
        return new Part(loader.next(), null);
    }

    private CompletableFuture<Part> load(SupplierWithException<Part, IOException> task) {
        return CompletableFuture.supplyAsync(FunctionUtils.uncheckedSupplier(task), background);
    }

    private static Part await(CompletableFuture<Part> done) throws IOException {
        try {
            return done.join();
        } catch (CompletionException e) {
            ExceptionUtils.findThrowable(e, UnrecoverableException.class)
                    .ifPresent(
                            cause -> {
                                throw cause;
                            });
            throw ExceptionUtils.findThrowable(e, IOException.class).orElseThrow(() -> e);
        }
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        if (splits.isEmpty()) {
            return assigned;
        }
        // A failure to load is for pollNext to throw.
        return inTile || loading == null
                ? CompletableFuture.completedFuture(null)
                : loading.handle((part, failure) -> null);
    }

    @Override
    public List<ZarrSplit> snapshotState(long checkpointId) {
        List<ZarrSplit> state = new ArrayList<>(splits);
        if (!state.isEmpty()) {
            state.set(0, state.get(0).after(emitted));
        }
        return state;
    }

    @Override
    public void addSplits(List<ZarrSplit> added) {
        splits.addAll(added);
        assigned.complete(null);
    }

    @Override
    public void notifyNoMoreSplits() {
        noMoreSplits = true;
        assigned.complete(null);
    }

    @Override
    public void close() throws IOException {
        background.shutdownNow();
        store.close();
    }
}

package dev.featuresink.common.source;

import dev.featuresink.common.Threads;
import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Emits the rows of one split after another. A second thread loads the next rows meanwhile, so slow
 * storage never holds up a checkpoint. A split begins only after all rows of the last are closed.
 *
 * @param <S> the type of the splits
 */
@Internal
public abstract class PrefetchingReader<S extends SourceSplit> implements SourceReader<RowData, S> {
    private static final Logger LOG = LoggerFactory.getLogger(PrefetchingReader.class);
    private static final int ROWS_PER_POLL = 256;
    private static final long CLOSE_SECONDS = 5;

    private final SourceReaderContext context;
    private final Deque<S> splits = new ArrayDeque<>();
    private final ExecutorService background;

    /** The first split's next rows; null until that split is begun. */
    private @Nullable CompletableFuture<Optional<Rows>> loading;

    private @Nullable Rows current;
    private CompletableFuture<@Nullable Void> assigned = new CompletableFuture<>();
    private long emitted;
    private boolean noMoreSplits;

    /** Some rows that are ready. Its methods run on the task's thread. */
    @Internal
    public interface Rows {
        default void open() {}

        /** The next row, which is valid until the next call, or null at the end. */
        @Nullable RowData next();

        default void close() {}

        static Rows of(RowData only) {
            Deque<RowData> left = new ArrayDeque<>(List.of(only));
            return left::poll;
        }
    }

    protected PrefetchingReader(SourceReaderContext context, String threadName) {
        this.context = context;
        background =
                new ThreadPoolExecutor(
                        1,
                        1,
                        0,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        Threads.daemons(threadName)) {
                    /** Native code can't be interrupted, and its memory must outlive it. */
                    @Override
                    protected void terminated() {
                        releaseAll();
                    }
                };
    }

    /** Starts a split and loads its first rows, on the second thread. */
    protected abstract Optional<Rows> begin(S split) throws IOException;

    /** Loads the split's next rows, on the second thread. */
    protected abstract Optional<Rows> load() throws IOException;

    /** What is left of the split that is being read, after at least one row. */
    protected abstract S remainder(S split, long emittedRows);

    /** Frees everything, once no rows are open or loading. */
    protected abstract void release() throws IOException;

    @Override
    public final void start() {
        if (splits.isEmpty()) {
            context.sendSplitRequest();
        }
    }

    @Override
    public final InputStatus pollNext(ReaderOutput<RowData> output) throws IOException {
        try {
            return current != null ? emit(current, output) : advance();
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    private InputStatus emit(Rows rows, ReaderOutput<RowData> output) {
        for (int i = 0; i < ROWS_PER_POLL; i++) {
            RowData row = rows.next();
            if (row == null) {
                current = null;
                rows.close();
                break;
            }
            output.collect(row);
            emitted++;
        }
        return InputStatus.MORE_AVAILABLE;
    }

    private InputStatus advance() throws IOException {
        if (splits.isEmpty()) {
            return noMoreSplits ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
        }
        if (loading == null) {
            S split = splits.getFirst();
            loading = inBackground(() -> begin(split));
        }
        if (!loading.isDone()) {
            return InputStatus.NOTHING_AVAILABLE;
        }
        current = await(loading).orElse(null);
        if (current != null) {
            loading = inBackground(this::load);
            current.open();
            return InputStatus.MORE_AVAILABLE;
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

    private CompletableFuture<Optional<Rows>> inBackground(
            SupplierWithException<Optional<Rows>, IOException> task) {
        return CompletableFuture.supplyAsync(FunctionUtils.uncheckedSupplier(task), background);
    }

    private static Optional<Rows> await(CompletableFuture<Optional<Rows>> done) throws IOException {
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
    public final CompletableFuture<Void> isAvailable() {
        if (splits.isEmpty()) {
            return assigned;
        }
        // A failure to load is for pollNext to throw.
        return current != null || loading == null
                ? CompletableFuture.completedFuture(null)
                : loading.handle((rows, failure) -> null);
    }

    @Override
    public final List<S> snapshotState(long checkpointId) {
        List<S> state = new ArrayList<>(splits);
        if (emitted > 0) {
            state.set(0, remainder(state.get(0), emitted));
        }
        return state;
    }

    @Override
    public final void addSplits(List<S> added) {
        splits.addAll(added);
        assigned.complete(null);
    }

    @Override
    public final void notifyNoMoreSplits() {
        noMoreSplits = true;
        assigned.complete(null);
    }

    @Override
    public final void close() throws InterruptedIOException {
        background.shutdownNow();
        try {
            if (!background.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS)) {
                LOG.info("A read is still under way. Its memory will be freed when it ends.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while a read was ending.");
        }
    }

    private void releaseAll() {
        if (current != null) {
            current.close();
        }
        if (loading != null && !loading.isCompletedExceptionally()) {
            loading.getNow(Optional.empty()).ifPresent(Rows::close);
        }
        try {
            release();
        } catch (IOException e) {
            LOG.warn("A reader that has ended could not be closed.", e);
        }
    }
}

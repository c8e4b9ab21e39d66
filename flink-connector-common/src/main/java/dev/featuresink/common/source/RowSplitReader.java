package dev.featuresink.common.source;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsAddition;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.jspecify.annotations.Nullable;

/**
 * Loads the batches of a {@link RowSourceReader} on Flink's fetcher thread, so that slow storage
 * never delays a checkpoint. A format implements the three abstract methods, and can rely on this:
 *
 * <ul>
 *   <li>A split is opened only after every batch of the previous split is closed.
 *   <li>At most two batches are open: the one being emitted, and the next.
 *   <li>Every batch is closed, also after a failure or a cancellation.
 *   <li>{@link #release} comes last, when no batch is open and none is being loaded.
 * </ul>
 *
 * <p>Batches may be native memory, and Flink alone promises none of this. It drops queued batches
 * without recycling them when a reader closes. Flink 1.20 also closes a split reader while the task
 * is still emitting its batches. So this class tracks the open batches, and frees nothing in {@link
 * #close}.
 *
 * @param <S> the type of the splits
 */
@Internal
public abstract class RowSplitReader<S extends SourceSplit> implements SplitReader<RowBatch, S> {
    private static final int MAX_OPEN_BATCHES = 2;

    // Only the fetcher thread uses these two.
    private @Nullable S split;
    private boolean splitOpened;

    /** Guards the fields below. It is not held during a load. */
    private final Object lock = new Object();

    private final Set<RowBatch> openBatches = Collections.newSetFromMap(new IdentityHashMap<>());
    private boolean loading;
    private boolean wokenUp;
    private boolean shutDown;

    /** Opens a split at its stored position, and loads its first batch if it has any. */
    protected abstract Optional<RowBatch> openSplit(S split) throws IOException;

    /** Loads the next batch of the open split, or nothing at the split's end. */
    protected abstract Optional<RowBatch> loadBatch() throws IOException;

    /** Frees what the reader keeps from split to split, such as an open table. */
    protected abstract void release() throws IOException;

    @Override
    public final void handleSplitsChanges(SplitsChange<S> change) {
        checkState(
                change instanceof SplitsAddition && change.splits().size() == 1 && split == null,
                "Splits must be added one at a time, but got %s.",
                change);
        split = change.splits().get(0);
        splitOpened = false;
    }

    @Override
    public final RecordsWithSplitIds<RowBatch> fetch() throws IOException {
        if (!awaitRoomToLoad()) {
            return new RecordsBySplits<>(Map.of(), Set.of());
        }
        try {
            return load(requireNonNull(split));
        } catch (IOException | RuntimeException e) {
            throw new LoadFailure(e);
        } finally {
            synchronized (lock) {
                loading = false;
                if (shutDown) {
                    freeEverything();
                }
            }
        }
    }

    /** Returns false if the wait was cut short, and nothing may be loaded now. */
    private boolean awaitRoomToLoad() throws InterruptedIOException {
        synchronized (lock) {
            try {
                while (openBatches.size() >= MAX_OPEN_BATCHES && !wokenUp && !shutDown) {
                    lock.wait();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("Interrupted while waiting to load more rows.");
            }
            loading = !wokenUp && !shutDown;
            wokenUp = false;
            return loading;
        }
    }

    private RecordsWithSplitIds<RowBatch> load(S current) throws IOException {
        Optional<RowBatch> batch = splitOpened ? loadBatch() : openSplit(current);
        splitOpened = true;
        if (batch.isEmpty()) {
            split = null;
            return new RecordsBySplits<>(Map.of(), Set.of(current.splitId()));
        }
        synchronized (lock) {
            openBatches.add(batch.get());
        }
        return new FetchedBatch(current.splitId(), batch.get());
    }

    @Override
    public final void wakeUp() {
        synchronized (lock) {
            wokenUp = true;
            lock.notifyAll();
        }
    }

    /**
     * Frees nothing. Flink calls this whenever a fetcher runs out of splits, and the next fetcher
     * goes on with this same instance, its open table and its caches.
     */
    @Override
    public final void close() {}

    /**
     * Frees everything, once the task emits no more rows. Native code can't be interrupted, so a
     * load that is under way keeps its memory, and does the freeing when it ends.
     */
    final void shutDown() throws IOException {
        synchronized (lock) {
            boolean freesNow = !shutDown && !loading;
            shutDown = true;
            lock.notifyAll();
            if (freesNow) {
                freeEverything();
            }
        }
    }

    private void freeEverything() throws IOException {
        openBatches.forEach(RowBatch::close);
        openBatches.clear();
        release();
    }

    /** Offers its batch as the next record again and again, until all its rows are emitted. */
    private final class FetchedBatch implements RecordsWithSplitIds<RowBatch> {
        private final String splitId;
        private final RowBatch batch;

        FetchedBatch(String splitId, RowBatch batch) {
            this.splitId = splitId;
            this.batch = batch;
        }

        @Override
        public @Nullable String nextSplit() {
            return batch.hasNext() ? splitId : null;
        }

        @Override
        public @Nullable RowBatch nextRecordFromSplit() {
            return batch.hasNext() ? batch : null;
        }

        @Override
        public Set<String> finishedSplits() {
            return Set.of();
        }

        @Override
        public void recycle() {
            synchronized (lock) {
                if (openBatches.remove(batch)) {
                    batch.close();
                    lock.notifyAll();
                }
            }
        }
    }
}

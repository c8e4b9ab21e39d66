package dev.featuresink.zarr.source;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.source.OnRequestEnumerator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.jspecify.annotations.Nullable;

/** Hands out splits as readers ask for them, in the order of the store. */
final class ZarrEnumerator extends OnRequestEnumerator<ZarrSplit, Progress> {
    private final Scan scan;
    private final String signature;

    private final Discovery discovery;
    private final Counter skippedChunks;

    private @Nullable Round round;
    private @Nullable RoundSplits splits;
    private long nextSplit;
    private long rows;

    /** What the worker thread is to look for, or null for nothing. Taken by whoever does it. */
    private final AtomicReference<@Nullable Callable<Optional<RoundSplits>>> wanted =
            new AtomicReference<>();

    ZarrEnumerator(Scan scan, SplitEnumeratorContext<ZarrSplit> context, Progress progress) {
        super(context, progress.returned());
        this.scan = scan;
        this.signature = scan.signature();
        if (!signature.equals(progress.scan())) {
            throw new SuppressRestartsException(
                    new UnrecoverableException(
                            "The restored state is of a scan with %s, but this one has %s, so rows would be lost or doubled. Keep the query and the store's chunks as they were, or start without the state."
                                    .formatted(progress.scan(), signature)));
        }

        this.discovery = new Discovery(scan, ReadMetrics.in(context.metricGroup()));
        this.skippedChunks = context.metricGroup().counter("chunksSkipped");

        this.round = progress.round();
        this.nextSplit = progress.nextSplit();
        this.rows = progress.rows();
    }

    @Override
    public void start() {
        Round restored = round;
        wanted.set(
                restored == null
                        ? () -> discovery.after(null)
                        : () -> Optional.of(discovery.again(restored)));
        Scan.Following following = scan.following();
        if (following == null) {
            context.callAsync(this::look, this::onLooked);
        } else {
            context.callAsync(this::look, this::onLooked, 0, following.interval().toMillis());
        }
    }

    private Optional<RoundSplits> look() throws Exception {
        Callable<Optional<RoundSplits>> task = wanted.get();
        Optional<RoundSplits> found = task == null ? Optional.empty() : task.call();
        if (found.isPresent()) {
            wanted.set(null);
        }
        return found;
    }

    private void onLooked(Optional<RoundSplits> found, @Nullable Throwable failure) {
        checkFound(failure, scan.table().store());
        if (found.isPresent()) {
            RoundSplits next = found.get();
            if (!next.round().equals(round)) {
                round = next.round();
                nextSplit = 0;
                skippedChunks.inc(next.skippedChunks());
            }
            splits = next;
            lookFurtherWhenDone(next);
            assign();
        }
    }

    /** A round ends before the next is sought, so that the state need hold only one. */
    private void lookFurtherWhenDone(RoundSplits current) {
        if (nextSplit == current.count()) {
            wanted.set(() -> discovery.after(current.round()));
        }
    }

    @Override
    protected boolean isExhausted() {
        return rows >= scan.limit() || (splits != null && scan.following() == null);
    }

    @Override
    protected @Nullable ZarrSplit newSplit() {
        if (splits == null || nextSplit == splits.count() || rows >= scan.limit()) {
            return null;
        }
        ZarrSplit split = splits.split(nextSplit++, scan.limit() - rows);
        rows += split.endRow();
        lookFurtherWhenDone(splits);
        return split;
    }

    @Override
    public Progress snapshotState(long checkpointId) {
        return new Progress(signature, round, nextSplit, rows, List.copyOf(unassigned));
    }
}

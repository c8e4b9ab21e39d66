package dev.featuresink.lance.source;

import dev.featuresink.common.source.OnRequestEnumerator;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;

/** Hands out a version's fragments, and then those of each new commit, in order. */
final class LanceEnumerator extends OnRequestEnumerator<LanceSplit, Progress> {
    private final Scan scan;
    private final Discovery discovery;

    /** Without splits. The worker thread reads it. */
    private volatile Progress reached;

    private volatile int backlog;

    /** What a look found, and where it began. */
    private record Look(Progress from, Progress found) {}

    LanceEnumerator(Scan scan, SplitEnumeratorContext<LanceSplit> context, Progress restored) {
        super(context, restored.splits());
        this.scan = scan;
        this.discovery = new Discovery(scan);
        this.reached = new Progress(restored.version(), restored.madeAt(), List.of());
    }

    @Override
    public void start() {
        context.metricGroup().gauge("tableVersion", () -> reached.version());
        context.metricGroup().setUnassignedSplitsGauge(() -> (long) unassigned.size());
        Scan.Following following = scan.following();
        if (following != null) {
            context.callAsync(this::look, this::onLooked, 0, following.interval().toMillis());
        } else if (reached.version() == 0) {
            context.callAsync(this::look, this::onLooked);
        }
    }

    private Look look() throws IOException {
        Progress from = reached;
        return new Look(from, backlog < Discovery.MOST_SPLITS ? discovery.after(from) : from);
    }

    private void onLooked(Look look, @Nullable Throwable failure) {
        checkFound(failure, scan.location());
        // A look can start before the one before it has been taken in, and find the same.
        if (look.from().equals(reached)) {
            reached = new Progress(look.found().version(), look.found().madeAt(), List.of());
            unassigned.addAll(look.found().splits());
            assign();
        }
        backlog = unassigned.size();
    }

    @Override
    protected boolean isExhausted() {
        return scan.following() == null && reached.version() > 0;
    }

    @Override
    public Progress snapshotState(long checkpointId) {
        return new Progress(reached.version(), reached.madeAt(), List.copyOf(unassigned));
    }
}

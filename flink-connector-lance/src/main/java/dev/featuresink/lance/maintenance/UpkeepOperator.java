package dev.featuresink.lance.maintenance;

import dev.featuresink.common.Threads;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;

/**
 * Runs rounds of upkeep on a thread of its own, so that no checkpoint waits for them. It has no
 * state: each round starts from the table.
 */
@Internal
public final class UpkeepOperator extends AbstractStreamOperator<Void>
        implements OneInputStreamOperator<Void, Void>, BoundedOneInput {
    private static final long serialVersionUID = 1L;
    private static final long CLOSE_SECONDS = 5;

    /**
     * A storage error is often gone by the next round, and a failover would stop the ingest too.
     */
    private static final int MOST_FAILURES_IN_A_ROW = 3;

    private final UpkeepPlan plan;
    private final boolean endsWithARound;
    private transient ScheduledThreadPoolExecutor thread;
    private transient ObjectStore store;
    private transient Upkeep upkeep;
    private transient int failures;

    /**
     * Only a job without checkpoints has committed when its input ends, and none that would wait.
     */
    @SuppressWarnings("NullAway.Init") // Flink calls open first.
    public UpkeepOperator(UpkeepPlan plan, boolean endsWithARound) {
        this.endsWithARound = endsWithARound;
        this.plan = plan;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A round hands its failure to the task.
    public void open() throws Exception {
        super.open();
        TaskInfo task = getRuntimeContext().getTaskInfo();
        store = plan.location().openStore();
        upkeep =
                new Upkeep(
                        plan,
                        store,
                        task.getIndexOfThisSubtask(),
                        task.getNumberOfParallelSubtasks());
        MetricGroup metrics = getMetricGroup().addGroup("lance");
        metrics.gauge("fragmentsCompacted", upkeep.fragmentsCompacted::get);
        metrics.gauge("indexUpdates", upkeep.indexUpdates::get);
        metrics.gauge("versionsExpired", upkeep.versionsExpired::get);
        thread = new ScheduledThreadPoolExecutor(1, Threads.daemons("lance-upkeep"));
        long millis = plan.interval().toMillis();
        thread.scheduleWithFixedDelay(this::round, millis, millis, TimeUnit.MILLISECONDS);
    }

    private void round() {
        try {
            upkeep.round(thread::isShutdown);
            failures = 0;
        } catch (IOException | UncheckedIOException e) {
            LOG.warn("A round of upkeep of {} failed: {}", plan.location(), e.toString());
            if (++failures == MOST_FAILURES_IN_A_ROW) {
                fail(e);
            }
        } catch (UnrecoverableException | IllegalArgumentException e) {
            fail(new SuppressRestartsException(e));
        } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
            fail(e);
        }
    }

    private void fail(Throwable failure) {
        if (!thread.isShutdown()) {
            getContainingTask().getEnvironment().failExternally(failure);
        }
    }

    @Override
    public void processElement(StreamRecord<Void> none) {
        // Its input only ties it to the sink.
    }

    @Override
    public void endInput() throws InterruptedException, ExecutionException {
        if (endsWithARound) {
            thread.submit(
                            () -> {
                                upkeep.round(thread::isShutdown);
                                return upkeep;
                            })
                    .get();
        }
    }

    /** Native code can't be interrupted, so a step that is under way may end after the task. */
    @Override
    public void close() throws Exception {
        if (thread != null) {
            thread.execute(() -> IOUtils.closeQuietly(store));
            thread.shutdown();
            if (!thread.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS)) {
                LOG.info(
                        "A step of the upkeep of {} is still under way, and will be its last.",
                        plan.location());
            }
        }
        super.close();
    }
}

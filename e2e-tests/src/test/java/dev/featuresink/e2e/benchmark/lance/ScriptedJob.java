package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Workload;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.testutils.CommonTestUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.util.Collector;

/**
 * A running job that writes the rows with the ids that it is handed into the table {@code t}, and
 * takes a checkpoint only when told to.
 */
final class ScriptedJob implements AutoCloseable {
    private static final BlockingQueue<long[]> BATCHES = new LinkedBlockingQueue<>();
    private static final Semaphore SENT = new Semaphore(0);

    private final MiniCluster cluster = Cluster.started();
    private final JobID job;
    private final CompletableFuture<JobResult> result;

    /**
     * The rows that it gets only give it the turn, so that checkpoints can pass between batches.
     */
    private static final class Feed implements FlatMapFunction<Long, RowData> {
        private static final long serialVersionUID = 1L;

        private long batches;

        @Override
        public void flatMap(Long turn, Collector<RowData> out) throws Exception {
            long[] ids = BATCHES.poll(1, TimeUnit.MILLISECONDS);
            if (ids != null) {
                LongFunction<RowData> rows = Workload.SCALARS.generator(batches++);
                Arrays.stream(ids).mapToObj(rows).forEach(out::collect);
                SENT.release();
            }
        }
    }

    /** Starts the job, with whatever else has been added to the environment. */
    ScriptedJob(StreamExecutionEnvironment env, StreamTableEnvironment tables) throws Exception {
        env.enableCheckpointing(Duration.ofDays(365).toMillis());
        KeyedFormat.upsert(
                tables,
                env.fromSequence(0, Long.MAX_VALUE - 1)
                        .setParallelism(1)
                        .flatMap(new Feed(), InternalTypeInfo.of(Workload.SCALARS.rowType()))
                        .setParallelism(1)
                        .map(row -> row, InternalTypeInfo.of(Workload.SCALARS.rowType())));
        job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
        result = cluster.requestJobResult(job);
        CommonTestUtils.waitForAllTaskRunning(cluster, job, false);
    }

    /** When a checkpoint was triggered and when it completed, by {@link System#nanoTime}. */
    record Checkpoint(long triggered, long completed) {}

    /** Sends the rows, and waits for their checkpoint to complete. The commit comes after that. */
    Checkpoint write(long[] ids) throws Exception {
        BATCHES.add(ids);
        while (!SENT.tryAcquire(1, TimeUnit.SECONDS)) {
            checkRunning();
        }
        long triggered = System.nanoTime();
        try {
            cluster.triggerCheckpoint(job).get();
        } catch (ExecutionException failed) {
            // The job's own failure says more.
            result.get(1, TimeUnit.MINUTES);
            checkRunning();
        }
        return new Checkpoint(triggered, System.nanoTime());
    }

    void checkRunning() throws ExecutionException, InterruptedException {
        if (result.isDone()) {
            throw new IllegalStateException(
                    "The job has ended.", result.get().getSerializedThrowable().orElse(null));
        }
    }

    CompletableFuture<JobResult> result() {
        return result;
    }

    @Override
    public void close() throws ExecutionException, InterruptedException {
        cluster.cancelJob(job).get();
        result.get();
    }
}

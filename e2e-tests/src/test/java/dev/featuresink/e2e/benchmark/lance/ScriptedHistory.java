package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.testutils.CommonTestUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.util.Collector;

/**
 * A running job that upserts the keys that it is handed, one checkpoint at a time, and follows the
 * table's changelog. So each format gets exactly the same history.
 */
final class ScriptedHistory implements AutoCloseable {
    private static final BlockingQueue<long[]> BATCHES = new LinkedBlockingQueue<>();
    private static final Semaphore SENT = new Semaphore(0);

    private final MiniCluster cluster = Cluster.started();
    private final SplittableRandom random = new SplittableRandom(1);
    private final long keys;
    private final JobID job;
    private final CompletableFuture<JobResult> result;
    private long changes;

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

    /** Starts the job, and commits each key once. */
    ScriptedHistory(KeyedFormat format, Path warehouse, long keys) throws Exception {
        this.keys = keys;
        StreamExecutionEnvironment env = Cluster.environment();
        env.enableCheckpointing(Duration.ofDays(365).toMillis());
        StreamTableEnvironment tables = format.open(env, warehouse);
        KeyedFormat.upsert(
                tables,
                env.fromSequence(0, Long.MAX_VALUE - 1)
                        .setParallelism(1)
                        .flatMap(new Feed(), InternalTypeInfo.of(Workload.SCALARS.rowType()))
                        .setParallelism(1)
                        .map(row -> row, InternalTypeInfo.of(Workload.SCALARS.rowType())));
        format.follow(tables).filter(ChangeCounter::count).sinkTo(new DiscardingSink<>());
        ChangeCounter.reset();
        job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
        result = cluster.requestJobResult(job);
        CommonTestUtils.waitForAllTaskRunning(cluster, job, false);
        commit(LongStream.range(0, keys).toArray(), keys);
    }

    /**
     * The milliseconds until a commit's last change is emitted. Paimon finds the old rows before
     * the checkpoint completes, and we find them afterwards.
     */
    record Delay(double fromBarrier, double fromCompletion) {}

    /** Updates random keys. */
    Delay update(long count) throws Exception {
        return commit(random.longs(0, keys).distinct().limit(count).toArray(), 2 * count);
    }

    private Delay commit(long[] ids, long newChanges) throws Exception {
        BATCHES.add(ids);
        SENT.acquire();
        long triggered = System.nanoTime();
        cluster.triggerCheckpoint(job).get();
        long completed = System.nanoTime();
        changes += newChanges;
        ChangeCounter.await(result, changes);
        long emitted = System.nanoTime();
        return new Delay((emitted - triggered) / 1e6, (emitted - completed) / 1e6);
    }

    @Override
    public void close() throws ExecutionException, InterruptedException {
        cluster.cancelJob(job).get();
        result.get();
        if (ChangeCounter.counted() != changes) {
            throw new IllegalStateException(
                    "Expected %d changes, but got %d.".formatted(changes, ChangeCounter.counted()));
        }
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.stream.LongStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * A running job that upserts the keys that it is handed, one checkpoint at a time, and follows the
 * table's changelog. So each format gets exactly the same history.
 */
final class ScriptedHistory implements AutoCloseable {

    private final SplittableRandom random = new SplittableRandom(1);
    private final long keys;
    private final ScriptedJob job;
    private long changes;

    /** Starts the job, and commits each key once. */
    ScriptedHistory(KeyedFormat format, Path warehouse, long keys) throws Exception {
        this.keys = keys;
        StreamExecutionEnvironment env = Cluster.environment();

        StreamTableEnvironment tables = format.open(env, warehouse);

        format.follow(tables).filter(ChangeCounter::count).sinkTo(new DiscardingSink<>());
        ChangeCounter.reset();
        job = new ScriptedJob(env, tables);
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
        ScriptedJob.Checkpoint checkpoint = job.write(ids);
        changes += newChanges;
        ChangeCounter.await(job.result(), changes);
        long emitted = System.nanoTime();
        return new Delay(
                (emitted - checkpoint.triggered()) / 1e6, (emitted - checkpoint.completed()) / 1e6);
    }

    @Override
    public void close() throws ExecutionException, InterruptedException {
        job.close();
        if (ChangeCounter.counted() != changes) {
            throw new IllegalStateException(
                    "Expected %d changes, but got %d.".formatted(changes, ChangeCounter.counted()));
        }
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.lance.LanceSink;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The time from a checkpoint's last acknowledgement to its version's manifest, in a running job. It
 * takes turns with a bare commit to a table of the same size.
 */
final class Visibility {
    private static final int FRAGMENTS = 1000;
    private static final int WARM_UPS = 100;
    private static final int SAMPLES = 200;
    private static final long PAUSE_MILLIS = 30;
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private static final AtomicLong ROWS_SENT = new AtomicLong();

    private Visibility() {}

    static Table measure(Settings settings) throws Exception {
        int warmUps = (int) settings.scaled(WARM_UPS);
        int samples = (int) settings.scaled(SAMPLES);
        // Each commit adds a fragment, so the samples are centred on the wanted size.
        int fragments = Math.max(1, FRAGMENTS - warmUps - samples / 2);
        List<Double> visible = new ArrayList<>();
        List<Double> bareMillis = new ArrayList<>();
        try (CommitTable ours = new CommitTable(settings.directory(), fragments);
                CommitTable bare = new CommitTable(settings.directory(), fragments)) {
            MiniCluster cluster = Cluster.started();
            JobID job = cluster.submitJob(trickleInto(ours.directory())).get().getJobID();
            // Flink takes a checkpoint of its own accord when the job starts.
            long first = ours.version() + 1;
            await("the first version", () -> Files.exists(ours.manifest(first)));
            for (int i = 1; i <= warmUps + samples; i++) {
                visible.add(checkpoint(cluster, job, ours.manifest(first + i)));
                Thread.sleep(PAUSE_MILLIS);
                bareMillis.add(bare.commitBare(1));
            }
            Path savepoints = ours.directory().resolve("savepoints");
            cluster.stopWithSavepoint(
                            job,
                            savepoints.toUri().toString(),
                            false,
                            org.apache.flink.core.execution.SavepointFormatType.CANONICAL)
                    .get();
            ours.checkRows(ROWS_SENT.getAndSet(0));
            bare.checkRows(0);
        }
        Table table = new Table("at about 1,000 fragments", "median, ms", "p99, ms", "most, ms");
        addRow(
                table,
                "checkpoint complete → rows visible",
                visible.subList(warmUps, visible.size()));
        addRow(table, "a bare Lance commit", bareMillis.subList(warmUps, bareMillis.size()));
        return table;
    }

    private static JobGraph trickleInto(Path table) {
        StreamExecutionEnvironment env = Cluster.environment();
        env.setParallelism(1);
        env.enableCheckpointing(Duration.ofDays(365).toMillis());
        Generate.stream(env, CommitTable.WORKLOAD, Long.MAX_VALUE - 1)
                .filter(
                        row -> {
                            Thread.sleep(2);
                            ROWS_SENT.incrementAndGet();
                            return true;
                        })
                .sinkTo(
                        LanceSink.builder()
                                .setSchema(CommitTable.WORKLOAD.rowType())
                                .setPath(table.toString())
                                .build());
        return env.getStreamGraph().getJobGraph();
    }

    private static double checkpoint(MiniCluster cluster, JobID job, Path manifest)
            throws Exception {
        long sent = ROWS_SENT.get();
        await("a row", () -> ROWS_SENT.get() > sent + 1);
        CompletableFuture<String> checkpoint = cluster.triggerCheckpoint(job);
        await("a version", () -> Files.exists(manifest) || checkpoint.isCompletedExceptionally());
        Instant visible = Instant.now();
        checkpoint.get();
        CompletedCheckpointStats stats =
                cluster.getArchivedExecutionGraph(job)
                        .get()
                        .getCheckpointStatsSnapshot()
                        .getHistory()
                        .getLatestCompletedCheckpoint();
        Instant complete = Instant.ofEpochMilli(stats.getLatestAckTimestamp());
        if (visible.isBefore(complete)) {
            throw new IllegalStateException(
                    manifest + " is older than checkpoint " + stats.getCheckpointId() + ".");
        }
        return Duration.between(complete, visible).toNanos() / 1e6;
    }

    private static void await(String what, java.util.function.BooleanSupplier condition) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() > deadline) {
                throw new IllegalStateException("Waited " + PATIENCE + " for " + what + ".");
            }
            LockSupport.parkNanos(300_000);
        }
    }

    private static void addRow(Table table, String name, List<Double> millis) {
        Statistics statistics = new Statistics(millis);
        table.row(
                name,
                Table.format("%.1f", statistics.median()),
                Table.format("%.1f", statistics.percentile(99)),
                Table.format("%.1f", statistics.max()));
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Runner;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.FileUtils;

/** A changelog's rate and delay, and what it costs the writer, beside Paimon's. */
final class Changelogs {
    private static final long KEYS = 1_000_000;
    private static final long WRITTEN_CHANGES = 5_000_000;
    private static final int COMMITS = 20;
    private static final long KEYS_PER_COMMIT = 100_000;
    private static final long KEYS_PER_SMALL_COMMIT = 1000;
    private static final int WARM_UPS = 20;
    private static final int DELAYS = 40;

    private Changelogs() {}

    /** A whole job that upserts each key five times. */
    private record Writing(KeyedFormat format) implements JobTrial {
        private static final long CHANGES_PER_KEY = WRITTEN_CHANGES / KEYS;

        @Override
        public void define(StreamExecutionEnvironment env, long rows, Path directory) {
            long keys = rows / CHANGES_PER_KEY;
            KeyedFormat.upsert(
                    format.open(env, directory),
                    KeyedFormat.changes(env, Workload.SCALARS, rows, keys));
        }

        @Override
        public long countRows(JobExecutionResult job, Path directory) throws Exception {
            return format.countKeys(directory) * CHANGES_PER_KEY;
        }
    }

    /**
     * Makes a history in a directory that outlasts the run, and notes each commit's delay beside
     * it.
     */
    private record Scripting(KeyedFormat format, String warehouse, long keys, long keysPerCommit)
            implements Trial {
        @Override
        public Prepared prepare(long commits, Path unused) {
            return () -> {
                List<String> delays = new ArrayList<>();
                try (ScriptedHistory history =
                        new ScriptedHistory(format, Path.of(warehouse), keys)) {
                    while (delays.size() < commits) {
                        ScriptedHistory.Delay delay = history.update(keysPerCommit);
                        delays.add(delay.fromBarrier() + " " + delay.fromCompletion());
                    }
                }
                Files.write(Path.of(warehouse + ".delays"), delays);
                return delays::size;
            };
        }
    }

    /** A new job reads a whole history. It is timed from its submission to its last change. */
    private record Reading(KeyedFormat format, String warehouse) implements Trial {
        @Override
        public Prepared prepare(long changes, Path unused) throws Exception {
            StreamExecutionEnvironment env = Cluster.environment();
            format.follow(format.open(env, Path.of(warehouse)))
                    .filter(ChangeCounter::count)
                    .sinkTo(new DiscardingSink<>());
            JobGraph job = env.getStreamGraph().getJobGraph();
            MiniCluster cluster = Cluster.started();
            ChangeCounter.reset();
            return () -> {
                cluster.submitJob(job).get();
                CompletableFuture<JobResult> result = cluster.requestJobResult(job.getJobID());
                ChangeCounter.await(result, changes);
                return () -> {
                    cluster.cancelJob(job.getJobID()).get();
                    result.get();
                    return ChangeCounter.counted();
                };
            };
        }
    }

    static void run(Settings settings) throws IOException {
        Path tables = Files.createTempDirectory(settings.directory(), "changelogs");
        try (Runner runner = new Runner(settings)) {
            settings.report("changelog-reading.md", reading(settings, runner, tables).toString());
            Map<String, Trial> writers = new LinkedHashMap<>();
            Stream.of(KeyedFormat.LANCE, KeyedFormat.PAIMON_LOOKUP, KeyedFormat.PAIMON)
                    .forEach(format -> writers.put(format.label(), new Writing(format)));
            settings.report(
                    "changelog-writing.md",
                    Table.of(
                                    runner.compare(
                                                    "upserts",
                                                    settings.scaled(WRITTEN_CHANGES),
                                                    writers)
                                            .values())
                            .toString());
        } finally {
            FileUtils.deleteDirectory(tables.toFile());
        }
    }

    private static Table reading(Settings settings, Runner runner, Path tables) throws IOException {
        long keys = settings.scaled(KEYS);
        long keysPerCommit = settings.scaled(KEYS_PER_COMMIT);
        Map<String, Trial> readers = new LinkedHashMap<>();
        Map<String, List<String>> delays = new HashMap<>();
        for (KeyedFormat format : List.of(KeyedFormat.LANCE, KeyedFormat.PAIMON_LOOKUP)) {
            String large = tables.resolve(format + "-large").toString();
            String small = tables.resolve(format + "-small").toString();
            runner.run(format.label(), new Scripting(format, large, keys, keysPerCommit), COMMITS);
            runner.run(
                    format.label(),
                    new Scripting(format, small, keys, settings.scaled(KEYS_PER_SMALL_COMMIT)),
                    WARM_UPS + DELAYS);
            readers.put(format.label(), new Reading(format, large));
            delays.put(format.label(), Files.readAllLines(Path.of(small + ".delays")));
        }
        long changes = keys + COMMITS * 2 * keysPerCommit;
        Table table =
                new Table(
                        "source",
                        "changes a second",
                        "wall s",
                        "CPU s",
                        "ms from the barrier",
                        "ms from the checkpoint's completion");
        runner.compare("changelog", changes, changes, readers)
                .forEach(
                        (name, result) ->
                                table.row(
                                        name,
                                        Table.format("%,.0f", result.rowsPerSecond()),
                                        result.wallSeconds().format("%.2f"),
                                        result.cpuSeconds().format("%.1f"),
                                        columnOf(delays.get(name), 0),
                                        columnOf(delays.get(name), 1)));
        return table;
    }

    private static String columnOf(List<String> delays, int column) {
        return new Statistics(
                        delays.stream()
                                .skip(WARM_UPS)
                                .map(line -> Double.valueOf(line.split(" ")[column]))
                                .toList())
                .format("%.0f");
    }
}

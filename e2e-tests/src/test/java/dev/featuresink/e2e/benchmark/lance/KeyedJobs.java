package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Result;
import dev.featuresink.e2e.benchmark.Runner;
import dev.featuresink.e2e.benchmark.Sample;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.util.FileUtils;

/** Whole SQL jobs that upsert each key five times, and a full read after them, beside Paimon's. */
final class KeyedJobs {
    private static final long CHANGES_PER_KEY = 5;
    private static final Map<Workload, Long> CHANGES =
            new EnumMap<>(Map.of(Workload.SCALARS, 15_000_000L, Workload.VECTORS_128, 2_000_000L));
    private static final List<KeyedFormat> FORMATS =
            List.of(
                    KeyedFormat.LANCE,
                    KeyedFormat.LANCE_COMPACTING,
                    KeyedFormat.PAIMON,
                    KeyedFormat.PAIMON_DELETION_VECTORS);

    private KeyedJobs() {}

    /** The last run's table stays in the warehouse, with its committer's CPU seconds beside it. */
    record Writing(KeyedFormat format, Workload workload, String warehouse) implements Trial {
        @Override
        public Prepared prepare(long rows, Path unused) throws Exception {
            FileUtils.deleteDirectory(Path.of(warehouse).toFile());
            StreamExecutionEnvironment env = Cluster.environment();
            KeyedFormat.upsert(
                    format.open(
                            env,
                            Files.createDirectories(Path.of(warehouse)),
                            workload.columns(),
                            workload.dimension(),
                            List.of()),
                    KeyedFormat.changes(env, workload, rows, rows / CHANGES_PER_KEY));
            Callable<JobExecutionResult> job = Cluster.plan(env);
            return () -> {
                CommitterClock.time(job, warehouse);
                return () -> format.countKeys(Path.of(warehouse)) * CHANGES_PER_KEY;
            };
        }
    }

    /** The same rows and the same shuffle by key, into a sink that drops them. */
    private record Discarding(Workload workload) implements JobTrial {
        @Override
        public void define(StreamExecutionEnvironment env, long rows, Path directory) {
            StreamTableEnvironment tables = StreamTableEnvironment.create(env);
            org.apache.flink.table.api.Table source =
                    tables.fromDataStream(
                            KeyedFormat.changes(env, workload, rows, rows / CHANGES_PER_KEY));
            tables.<RowData>toDataStream(
                            source,
                            DataTypeUtils.toInternalDataType(
                                    source.getResolvedSchema().toPhysicalRowDataType()))
                    .map(row -> row, InternalTypeInfo.of(workload.rowType()))
                    .keyBy(row -> Long.hashCode(row.getLong(0)), Types.INT)
                    .sinkTo(new DiscardingSink<>());
        }

        @Override
        public long countRows(JobExecutionResult job, Path directory) {
            return Generate.count(job);
        }
    }

    record Reading(KeyedFormat format, String warehouse) implements Trial {
        @Override
        public Prepared prepare(long rows, Path unused) throws Exception {
            return format.read(Path.of(warehouse), "*");
        }
    }

    static Table newReport() {
        return new Table(
                "workload",
                "format",
                "writing, s",
                "÷ ours",
                "CPU s",
                "the committer's share",
                "a full read, s",
                "÷ ours");
    }

    static void run(Settings settings) throws IOException {
        Table report = newReport();
        Path tables = Files.createTempDirectory(settings.directory(), "keyed");
        try (Runner runner = new Runner(settings)) {
            for (Workload workload : CHANGES.keySet()) {
                long keys = settings.scaled(CHANGES.get(workload) / CHANGES_PER_KEY / 10) * 10;
                Map<String, Trial> writers = new LinkedHashMap<>();
                FORMATS.forEach(
                        format ->
                                writers.put(
                                        format.label(),
                                        new Writing(
                                                format, workload, warehouseOf(format, tables))));
                writers.put("a discarding sink", new Discarding(workload));
                readAndReport(
                        runner,
                        FORMATS,
                        runner.compare(workload.label(), keys * CHANGES_PER_KEY, writers),
                        keys,
                        tables,
                        report);
            }
        } finally {
            FileUtils.deleteDirectory(tables.toFile());
        }
        settings.report("keyed.md", report.toString());
    }

    static String warehouseOf(KeyedFormat format, Path tables) {
        return tables.resolve(format.name()).toString();
    }

    /** Reads the table that each format's writer has left. */
    static void readAndReport(
            Runner runner,
            List<KeyedFormat> formats,
            Map<String, Result> written,
            long keys,
            Path tables,
            Table report)
            throws IOException {
        Map<String, Trial> readers = new LinkedHashMap<>();
        formats.forEach(
                format ->
                        readers.put(
                                format.label(), new Reading(format, warehouseOf(format, tables))));
        Map<String, Result> read = runner.compare("a full read", keys, keys, readers);
        String ours = KeyedFormat.LANCE.label();
        Map<String, String> shares = new HashMap<>();
        for (KeyedFormat format : formats.stream().filter(KeyedFormat::isLance).toList()) {
            List<Sample> runs = written.get(format.label()).samples();
            shares.put(
                    format.label(),
                    Table.format(
                            "%.1f%%",
                            100
                                    * CommitterClock.lastSeconds(warehouseOf(format, tables))
                                    / runs.get(runs.size() - 1).cpuSeconds()));
        }
        written.forEach(
                (name, result) ->
                        report.row(
                                result.workload(),
                                name,
                                result.wallSeconds().format("%.2f"),
                                ratio(result, written.get(ours)),
                                result.cpuSeconds().format("%.1f"),
                                shares.getOrDefault(name, ""),
                                read.containsKey(name)
                                        ? read.get(name).wallSeconds().format("%.2f")
                                        : "",
                                read.containsKey(name)
                                        ? ratio(read.get(name), read.get(ours))
                                        : ""));
    }

    private static String ratio(Result theirs, Result ours) {
        return Table.format("%.2f", theirs.wallSeconds().median() / ours.wallSeconds().median());
    }
}

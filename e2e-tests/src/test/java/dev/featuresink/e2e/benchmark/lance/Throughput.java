package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Chart;
import dev.featuresink.e2e.benchmark.DiscardTrial;
import dev.featuresink.e2e.benchmark.IcebergTrial;
import dev.featuresink.e2e.benchmark.ParquetTrial;
import dev.featuresink.e2e.benchmark.Result;
import dev.featuresink.e2e.benchmark.Runner;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The same job into the Lance sink and its rivals, and the floor that Flink and Lance set. */
final class Throughput {
    private static final String SINK = "Lance sink";
    private static final String SINK_SQL = "Lance sink, SQL";
    private static final String ICEBERG = "Iceberg";
    private static final String ICEBERG_UNCOMPRESSED = "Iceberg, uncompressed";
    private static final String PARQUET = "FileSink, Parquet";
    private static final String DISCARD = "discarding sink";
    private static final String DISCARD_SQL = "discarding sink, SQL";
    private static final String FILE_WRITER = "LanceFileWriter alone";

    private static final Set<String> CHARTED =
            Set.of(SINK, SINK_SQL, ICEBERG, ICEBERG_UNCOMPRESSED, PARQUET);

    private Throughput() {}

    static void run(Settings settings, List<Workload> workloads) throws IOException {
        List<Result> all = new ArrayList<>();
        Table ratios =
                new Table(
                        "workload",
                        "rows a second",
                        "× Iceberg",
                        "× Iceberg, uncompressed",
                        "× FileSink",
                        "floor ÷ ours",
                        "floor ÷ ours, SQL",
                        "size ÷ Iceberg's");
        try (Runner runner = new Runner(settings)) {
            for (Workload workload : workloads) {
                Map<String, Result> results =
                        runner.compare(
                                workload.label(),
                                settings.scaled(workload.rows()),
                                contenders(workload));
                all.addAll(results.values());
                addRatios(ratios, results);
                report(settings, ratios, all);
            }
        }
    }

    private static void report(Settings settings, Table ratios, List<Result> all)
            throws IOException {
        settings.report("throughput.md", ratios + "\n" + Table.of(all));
        Files.writeString(
                settings.directory().resolve("performance.svg"),
                Chart.of(
                        "Rows a second, whole job, exactly once (each workload has its own scale)",
                        all.stream().filter(one -> CHARTED.contains(one.contender())).toList(),
                        SINK));
    }

    private static Map<String, Trial> contenders(Workload workload) {
        Map<String, Trial> contenders = new LinkedHashMap<>();
        contenders.put(SINK, new SinkTrial(workload, false));
        contenders.put(SINK_SQL, new SinkTrial(workload, true));
        contenders.put(ICEBERG, new IcebergTrial(workload, Map.of()));
        contenders.put(ICEBERG_UNCOMPRESSED, new IcebergTrial(workload, IcebergTrial.UNCOMPRESSED));
        contenders.put(PARQUET, new ParquetTrial(workload));
        contenders.put(DISCARD, new DiscardTrial(workload, false));
        contenders.put(DISCARD_SQL, new DiscardTrial(workload, true));
        contenders.put(FILE_WRITER, new FileWriterTrial(workload));
        return contenders;
    }

    private static void addRatios(Table table, Map<String, Result> results) {
        Map<String, Double> perRow = new HashMap<>();
        results.forEach((name, result) -> perRow.put(name, 1 / result.rowsPerSecond()));
        Result ours = results.get(SINK);
        table.row(
                ours.workload(),
                Table.format("%,.0f", ours.rowsPerSecond()),
                ratio(perRow.get(ICEBERG), perRow.get(SINK)),
                ratio(perRow.get(ICEBERG_UNCOMPRESSED), perRow.get(SINK)),
                ratio(perRow.get(PARQUET), perRow.get(SINK)),
                ratio(perRow.get(DISCARD) + perRow.get(FILE_WRITER), perRow.get(SINK)),
                ratio(perRow.get(DISCARD_SQL) + perRow.get(FILE_WRITER), perRow.get(SINK_SQL)),
                ratio(megabytesPerRow(ours), megabytesPerRow(results.get(ICEBERG))));
    }

    private static double megabytesPerRow(Result result) {
        return result.megabytesWritten().median() / result.rows();
    }

    private static String ratio(double dividend, double divisor) {
        return Table.format("%.2f", dividend / divisor);
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;

/**
 * What a checkpoint of 10,000 random keys costs, by the table's size. It runs without a cluster.
 */
final class UpsertCosts {
    private static final int KEYS = 10_000;
    private static final int WARM_UPS = 4;
    private static final int CHECKPOINTS = 9;

    private UpsertCosts() {}

    static void run(Settings settings) throws Exception {
        Table report =
                new Table(
                        "rows in the table",
                        "writer",
                        "first checkpoint, ms",
                        "a checkpoint, ms",
                        "a full read after them, ms");
        for (long rows : List.of(settings.scaled(1_000_000), settings.scaled(10_000_000))) {
            Path directory = Files.createTempDirectory(settings.directory(), "upserts");
            Map<String, UpsertTable> tables = new LinkedHashMap<>();
            try {
                tables.put("Lance sink", new SinkUpserts(directory.resolve("sink")));
                tables.put("mergeInsert", new MergeInserts(directory.resolve("merge"), false));
                tables.put(
                        "mergeInsert, with an index",
                        new MergeInserts(directory.resolve("indexed"), true));
                tables.put("Iceberg", new IcebergUpserts(directory.resolve("iceberg")));
                measure(tables, rows, report);
            } finally {
                IOUtils.closeAll(tables.values());
                FileUtils.deleteDirectory(directory.toFile());
            }
        }
        settings.report("upserts.md", report.toString());
    }

    private static void measure(Map<String, UpsertTable> tables, long rows, Table report)
            throws Exception {
        LongFunction<RowData> generator = Workload.SCALARS.generator(0);
        Map<String, List<Double>> millis = new HashMap<>();
        for (UpsertTable table : tables.values()) {
            table.fill(LongStream.range(0, rows).mapToObj(generator).iterator());
        }
        SplittableRandom random = new SplittableRandom(1);
        for (int checkpoint = 0; checkpoint < WARM_UPS + CHECKPOINTS; checkpoint++) {
            List<RowData> changes =
                    random.longs(0, rows)
                            .distinct()
                            .limit(Math.min(KEYS, rows))
                            .mapToObj(generator)
                            .toList();
            for (Map.Entry<String, UpsertTable> table : tables.entrySet()) {
                long start = System.nanoTime();
                table.getValue().upsert(changes);
                millis.computeIfAbsent(table.getKey(), name -> new ArrayList<>())
                        .add((System.nanoTime() - start) / 1e6);
            }
        }
        for (Map.Entry<String, UpsertTable> table : tables.entrySet()) {
            List<Double> reads = new ArrayList<>();
            for (int run = 0; run < 3; run++) {
                long start = System.nanoTime();
                long found = table.getValue().read();
                reads.add((System.nanoTime() - start) / 1e6);
                if (found != rows) {
                    throw new IllegalStateException(
                            "Expected %d rows from %s, but found %d."
                                    .formatted(rows, table.getKey(), found));
                }
            }
            List<Double> own = millis.get(table.getKey());
            report.row(
                    Table.format("%,d", rows),
                    table.getKey(),
                    Table.format("%,.0f", own.get(0)),
                    new Statistics(own.subList(WARM_UPS, own.size())).format("%,.0f"),
                    new Statistics(reads).format("%,.0f"));
        }
    }
}

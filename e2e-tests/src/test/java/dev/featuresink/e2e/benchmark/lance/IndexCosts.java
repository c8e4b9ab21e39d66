package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.Subtask;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.upsert.KeySpace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.FileUtils;
import org.lance.Dataset;

/**
 * What the writers' index of keys costs in a large table: its building at a start, and a checkpoint
 * of 10,000 keys.
 */
final class IndexCosts {
    private static final int KEYS = 10_000;
    private static final int WRITERS = 8;
    private static final int WARM_UPS = 15;
    private static final int CHECKPOINTS = 15;
    private static final PrimaryKey KEY = new PrimaryKey(UpsertTable.TYPE, List.of("id"));

    private IndexCosts() {}

    static void run(Settings settings) throws Exception {
        Table report =
                new Table(
                        "rows in the table",
                        "start of a lone writer, s",
                        "start of one of 8, s",
                        "its index, MB",
                        "a checkpoint, ms",
                        "of which the commit, ms");
        // The first size only warms up.
        List<Long> sizes =
                Stream.of(3_000_000, 10_000_000, 100_000_000).map(settings::scaled).toList();
        for (long rows : sizes) {
            Path directory = Files.createTempDirectory(settings.directory(), "index");
            try {
                measure(rows, directory, rows == sizes.get(0) ? new Table() : report);
            } finally {
                FileUtils.deleteDirectory(directory.toFile());
            }
        }
        settings.report("index.md", report.toString());
    }

    private static void measure(long rows, Path directory, Table report) throws Exception {
        LongFunction<RowData> generator = Workload.SCALARS.generator(0);
        Path table = directory.resolve("t.lance");
        try (SinkUpserts fill = new SinkUpserts(table)) {
            fill.fill(LongStream.range(0, rows).mapToObj(generator).iterator());
        }
        LanceFormat format =
                new LanceFormat(
                        TableLoader.of(DirectJob.at(table)),
                        SinkUpserts.REQUEST,
                        DirectJob.LIMITS,
                        KEY);
        long freeBefore = Files.getFileStore(directory).getUnallocatedSpace();
        long start = System.nanoTime();
        FormatWriter share =
                format.in(
                                new Subtask(
                                        0,
                                        WRITERS,
                                        Subtask.alone().maxParallelism(),
                                        true,
                                        false,
                                        directory))
                        .openWriter(() -> "unused");
        double shareSeconds = (System.nanoTime() - start) / 1e9;
        // Its files have no names, so the disk's free space has to tell their size.
        long indexBytes = freeBefore - Files.getFileStore(directory).getUnallocatedSpace();
        share.close();

        List<Double> checkpoints = new ArrayList<>();
        List<Double> commits = new ArrayList<>();
        SplittableRandom random = new SplittableRandom(1);
        start = System.nanoTime();
        try (DirectJob job = DirectJob.routed(format, KEY, 1, KeySpace.in(directory))) {
            double aloneSeconds = (System.nanoTime() - start) / 1e9;
            for (int checkpoint = 0; checkpoint < WARM_UPS + CHECKPOINTS; checkpoint++) {
                List<RowData> changes = random.longs(KEYS, 0, rows).mapToObj(generator).toList();
                long first = System.nanoTime();
                for (RowData change : changes) {
                    job.write(change);
                }
                Committable committable = job.barrier();
                long barrier = System.nanoTime();
                job.commit(committable);
                checkpoints.add((System.nanoTime() - first) / 1e6);
                commits.add((System.nanoTime() - barrier) / 1e6);
            }
            report.row(
                    Table.format("%,d", rows),
                    Table.format("%.1f", aloneSeconds),
                    Table.format("%.1f", shareSeconds),
                    Table.format("%,.0f", indexBytes / 1e6),
                    new Statistics(checkpoints.subList(WARM_UPS, checkpoints.size()))
                            .format("%.0f"),
                    new Statistics(commits.subList(WARM_UPS, commits.size())).format("%.0f"));
        }
        long found = LanceTables.with(table.toString(), Map.of(), Dataset::countRows);
        if (found != rows) {
            throw new IllegalStateException(
                    "Expected %d rows, but found %d.".formatted(rows, found));
        }
    }
}

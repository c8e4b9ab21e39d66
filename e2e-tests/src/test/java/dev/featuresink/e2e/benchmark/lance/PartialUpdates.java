package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Runner;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.testing.AllTypes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.FileUtils;

/**
 * A job that updates 4 columns of a table with 50 scalar columns and a vector, and a full read
 * after it, beside Paimon's.
 */
final class PartialUpdates {
    private static final long KEYS = 400_000;
    private static final long CHANGES_PER_KEY = 5;
    private static final int SCALARS = 50;
    private static final int UPDATED = 4;
    private static final int DIMENSION = 128;

    /** With deletion vectors, Paimon takes minutes for each run. */
    private static final List<KeyedFormat> FORMATS = List.of(KeyedFormat.LANCE, KeyedFormat.PAIMON);

    private PartialUpdates() {}

    /** The key, and then counters and scores in turn. */
    private static List<String> columns(int count) {
        return IntStream.range(0, count)
                .mapToObj(
                        i ->
                                i == 0
                                        ? "id BIGINT"
                                        : i == SCALARS
                                                ? Workload.VECTOR_COLUMN + " ARRAY<FLOAT>"
                                                : "f" + i + (i % 2 == 0 ? " BIGINT" : " DOUBLE"))
                .toList();
    }

    private static RowData row(long id, int columns, long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        GenericRowData row = new GenericRowData(columns);
        row.setField(0, id);
        for (int i = 1; i < Math.min(columns, SCALARS); i++) {
            row.setField(
                    i,
                    i % 2 == 0 ? (Object) random.nextLong(100_000) : (Object) random.nextDouble());
        }
        if (columns > SCALARS) {
            float[] vector = new float[DIMENSION];
            for (int i = 0; i < DIMENSION; i++) {
                vector[i] = random.nextFloat();
            }
            row.setField(SCALARS, new GenericArrayData(vector));
        }
        return row;
    }

    /** Fills the table with whole rows first, which is not timed. */
    record Updating(KeyedFormat format, String warehouse) implements Trial {
        @Override
        public Prepared prepare(long changes, Path unused) throws Exception {
            FileUtils.deleteDirectory(Path.of(warehouse).toFile());
            long keys = changes / CHANGES_PER_KEY;
            insert(SCALARS + 1, keys, keys).call();
            Callable<JobExecutionResult> job = insert(UPDATED + 1, changes, keys);
            return () -> {
                CommitterClock.time(job, warehouse);
                return () -> format.countKeys(Path.of(warehouse)) * CHANGES_PER_KEY;
            };
        }

        private Callable<JobExecutionResult> insert(int count, long rows, long keys)
                throws Exception {
            StreamExecutionEnvironment env = Cluster.environment();
            StreamTableEnvironment tables =
                    format.open(
                            env,
                            Files.createDirectories(Path.of(warehouse)),
                            String.join(", ", columns(SCALARS + 1)),
                            DIMENSION,
                            List.of("'merge-engine' = 'partial-update'"));
            RowType type = AllTypes.rowType(String.join(", ", columns(count)));
            tables.createTemporaryView(
                    "changes",
                    env.fromSequence(1, rows)
                            .map(
                                    number -> row(number * 1_000_003 % keys, count, number),
                                    InternalTypeInfo.of(type)));
            tables.createStatementSet()
                    .addInsertSql(
                            "INSERT INTO t (%s) SELECT * FROM changes"
                                    .formatted(String.join(", ", type.getFieldNames())))
                    .attachAsDataStream();
            return Cluster.plan(env);
        }
    }

    static void run(Settings settings) throws IOException {
        Table report = KeyedJobs.newReport();
        Path tables = Files.createTempDirectory(settings.directory(), "partial");
        try (Runner runner = new Runner(settings)) {
            long keys = settings.scaled(KEYS / 10) * 10;
            Map<String, Trial> writers = new LinkedHashMap<>();
            FORMATS.forEach(
                    format ->
                            writers.put(
                                    format.label(),
                                    new Updating(format, KeyedJobs.warehouseOf(format, tables))));
            KeyedJobs.readAndReport(
                    runner,
                    FORMATS,
                    runner.compare("partial updates", keys * CHANGES_PER_KEY, writers),
                    keys,
                    tables,
                    report);
        } finally {
            FileUtils.deleteDirectory(tables.toFile());
        }
        settings.report("partial-updates.md", report.toString());
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.ResidentMemory;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.file.PathUtils;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.util.FileUtils;

/** Large checkpoints and values on a real TaskManager with Flink's stock memory and two slots. */
final class StockTaskManager {
    private static final String VECTOR =
            IntStream.range(0, 768)
                    .mapToObj("CAST(%d.5 AS FLOAT)"::formatted)
                    .collect(Collectors.joining(", ", "ARRAY[", "]"));

    private final FlinkCluster cluster;
    private final Path directory;

    /** A column, its value in terms of ten random letters, and how many writers get the rows. */
    private record Case(String name, String type, String value, long rows, int writers) {}

    private StockTaskManager(FlinkCluster cluster, Path directory) {
        this.cluster = cluster;
        this.directory = directory;
    }

    static Path bundle() {
        Path bundle = Path.of(System.getProperty("lance.bundle"));
        if (!Files.exists(bundle)) {
            throw new IllegalStateException(
                    "The part 'cluster' needs %s. Run Maven with 'package -DskipTests'."
                            .formatted(bundle));
        }
        return bundle;
    }

    static void run(Settings settings) throws Exception {
        List<Case> cases =
                List.of(
                        new Case("one small row", "STRING", "letters", 1, 1),
                        new Case(
                                "10 GB of vectors",
                                "ARRAY<FLOAT>",
                                VECTOR,
                                settings.scaled(3_300_000),
                                2),
                        new Case(
                                "2.5 GB of strings",
                                "STRING",
                                "REPEAT(letters, 1000)",
                                settings.scaled(250_000),
                                1),
                        new Case("one 100 MB string", "STRING", "REPEAT(letters, 10000000)", 1, 1));
        Table table = new Table("one checkpoint", "writers", "rows", "MB written", "peak MB");
        Path directory = Files.createTempDirectory(settings.directory(), "cluster");
        String version = EnvironmentInformation.getVersion();
        List<Path> lib = List.of(bundle());
        try (FlinkCluster cluster =
                FlinkCluster.startIn(directory.resolve("flink"), version, lib, Map.of())) {
            for (Case one : cases) {
                new StockTaskManager(cluster, directory).measure(one, table);
                settings.report("cluster.md", table.toString());
            }
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
    }

    private void measure(Case one, Table table) throws Exception {
        Path output = directory.resolve("table");
        SqlClient sql = cluster.sql();
        sql.set("restart-strategy.type", "none");
        sql.set("parallelism.default", one.writers);
        // Each copy or shuffle of a string costs Flink three times its size on the heap.
        sql.set("pipeline.object-reuse", true);
        sql.createTable("source", "letters STRING", source(one.rows));
        Map<String, String> options = new HashMap<>();
        options.put("connector", "lance");
        options.put("path", output.toString());
        if (one.value.equals(VECTOR)) {
            options.put("fields.v.dimension", "768");
        }
        sql.createTable("target", "letters STRING, v " + one.type, options);

        sql.submit("INSERT INTO target SELECT letters, " + one.value + " FROM source")
                .awaitFinished();
        double peakBytes = ResidentMemory.peakBytes(cluster.anyTaskManager().pid());
        checkOneCommit(output, one.rows);
        table.row(
                one.name,
                Integer.toString(one.writers),
                Table.format("%,d", one.rows),
                Table.format("%,.0f", PathUtils.sizeOfDirectory(output) / 1e6),
                Table.format("%,.0f", peakBytes / 1e6));
        FileUtils.deleteDirectory(output.toFile());
    }

    /** Flink can't chain a sink to datagen, so a single row comes from a file. */
    private Map<String, String> source(long rows) throws IOException {
        if (rows == 1) {
            Path file = Files.writeString(directory.resolve("row.csv"), "abcdefghij\n");
            return Map.of("connector", "filesystem", "path", file.toString(), "format", "csv");
        }
        return Map.of(
                "connector",
                "datagen",
                "number-of-rows",
                Long.toString(rows),
                "rows-per-second",
                Integer.toString(Integer.MAX_VALUE),
                "fields.letters.length",
                "10");
    }

    private static void checkOneCommit(Path output, long rows) {
        try (org.lance.Dataset table = org.lance.Dataset.open().uri(output.toString()).build()) {
            if (table.version() != 1 || table.countRows() != rows) {
                throw new IllegalStateException(
                        "Expected %d rows in version 1, but found %d in version %d."
                                .formatted(rows, table.countRows(), table.version()));
            }
        }
    }
}

package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.e2e.cluster.fixture.KafkaFeed;
import dev.featuresink.e2e.cluster.fixture.MavenJars;
import dev.featuresink.examples.sql.SqlRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Both bundles on one class path with other connectors, all of them compressing with zstd. */
@Tag("cluster")
class NeighboursITCase {
    private static final String FLINK = "2.3.0";
    private static final List<String> TABLES =
            List.of("lance_t", "zarr_t", "iceberg_t", "paimon.`default`.t", "parquet_t", "kafka_t");
    private static final String TABLE_DEFINITIONS =
            """
            SET 'execution.runtime-mode' = 'batch';
            SET 'parallelism.default' = '1';
            CREATE TABLE lance_t (id BIGINT NOT NULL) WITH ('connector' = 'lance', 'path' = '%1$s/t.lance');
            CREATE TABLE zarr_t (id BIGINT NOT NULL) WITH ('connector' = 'zarr', 'path' = '%1$s/t.zarr');
            CREATE TABLE iceberg_t (id BIGINT) WITH ('connector' = 'iceberg', 'catalog-name' = 'c',
              'catalog-type' = 'hadoop', 'warehouse' = 'file://%1$s/iceberg', 'write.parquet.compression-codec' = 'zstd');
            CREATE CATALOG paimon WITH ('type' = 'paimon', 'warehouse' = 'file://%1$s/paimon');
            CREATE TABLE paimon.`default`.t (id BIGINT) WITH ('file.compression' = 'zstd');
            CREATE TABLE parquet_t (id BIGINT) WITH ('connector' = 'filesystem', 'path' = 'file://%1$s/parquet',
              'format' = 'parquet', 'parquet.compression' = 'zstd');
            CREATE TABLE kafka_t (id BIGINT) WITH ('connector' = 'kafka', 'topic' = '%2$s', 'format' = 'csv',
              'properties.bootstrap.servers' = '%3$s', 'properties.compression.type' = 'zstd', 'properties.group.id' = 'test',
              'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset');
            """;

    private static Map<String, List<Path>> jars;
    @AutoClose private static KafkaFeed kafka;

    @BeforeAll
    static void resolveJarsAndStartKafka(@TempDir Path directory) throws Exception {
        jars =
                Map.of(
                        "lance", List.of(Path.of(System.getProperty("lance.bundle"))),
                        "zarr", List.of(Path.of(System.getProperty("zarr.bundle"))),
                        "iceberg", MavenJars.of("iceberg", "1.12.0"),
                        "paimon", MavenJars.of("paimon", "2.1.0"),
                        "parquet", MavenJars.of("parquet", FLINK),
                        "kafka", KafkaFeed.connectorJars());
        kafka = KafkaFeed.startIn(directory);
    }

    /** Iceberg, Paimon and the Zarr bundle each carry a zstd-jni, and the first one is loaded. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "lance zarr iceberg paimon kafka parquet",
                "parquet kafka paimon iceberg zarr lance",
                "iceberg kafka parquet zarr paimon lance"
            })
    void everyConnectorWritesAndReadsItsRows(String order, @TempDir Path directory)
            throws Exception {
        List<Path> classPath = new ArrayList<>();
        List.of(order.split(" ")).forEach(name -> classPath.addAll(jars.get(name)));
        classPath.addAll(MavenJars.of("flink", FLINK));
        classPath.addAll(MavenJars.of("hadoop", "3.4.2"));
        classPath.add(
                Path.of(
                        SqlRunner.class
                                .getProtectionDomain()
                                .getCodeSource()
                                .getLocation()
                                .toURI()));
        StringBuilder script =
                new StringBuilder(
                        TABLE_DEFINITIONS.formatted(
                                directory,
                                order.replace(' ', '-'),
                                kafka.tableOptions().get("properties.bootstrap.servers")));
        TABLES.forEach(
                table ->
                        script.append(
                                "INSERT INTO %s VALUES (20), (300), (4000);\n".formatted(table)));
        script.append(
                TABLES.stream()
                        .map(
                                table ->
                                        "SELECT '%s=' || CAST(SUM(id) AS STRING) FROM %s"
                                                .formatted(table, table))
                        .collect(Collectors.joining(" UNION ALL ")));
        Path file = Files.writeString(directory.resolve("job.sql"), script);

        String output =
                OutsidePrograms.outputOf(
                        Project.java(
                                classPath.stream().map(Path::toString).toList(),
                                SqlRunner.class,
                                file.toString()));

        assertThat(output).contains(TABLES.stream().map(table -> table + "=4320").toList());
    }

    private static Set<String> classesIn(String... names) throws Exception {
        Set<String> classes = new HashSet<>();
        for (String name : names) {
            try (ZipFile jar = new ZipFile(jars.get(name).get(0).toFile())) {
                jar.stream()
                        .map(ZipEntry::getName)
                        .filter(entry -> entry.endsWith(".class"))
                        .forEach(classes::add);
            }
        }
        return classes;
    }

    @Test
    void theOnlyClassesThatTheyShareWithTheBundlesAreZstds() throws Exception {
        Set<String> shared = classesIn("lance", "zarr");
        shared.retainAll(classesIn("iceberg", "paimon", "kafka", "parquet"));
        assertThat(shared).isNotEmpty().allMatch(name -> name.startsWith("com/github/luben/zstd/"));
    }
}

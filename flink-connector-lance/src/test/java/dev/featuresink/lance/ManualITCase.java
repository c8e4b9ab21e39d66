package dev.featuresink.lance;

import static dev.featuresink.common.testing.Manual.snippets;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.featuresink.lance.log.Commit;
import dev.featuresink.lance.log.FragmentFiles;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.log.TableSnapshot;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.table.data.RowData;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the pages on reading, the catalog, upserts, maintenance and the log: SQL from the page, Java
 * from copies here.
 */
class ManualITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final Path ROOT = Path.of(System.getProperty("project.root"));
    private static final Pattern SETTING = Pattern.compile("SET '(.*)' = '(.*)'");

    @TempDir Path data;

    /** The rows of each query and call on the page. */
    private List<List<String>> run(String page) throws Exception {
        Sql sql = Sql.in(RuntimeExecutionMode.STREAMING);
        List<List<String>> results = new ArrayList<>();
        List<String> declarations = new ArrayList<>();
        for (String statement :
                String.join("", snippets(page, "sql"))
                        .replace("/data/", data + "/")
                        .split(";\\s+")) {
            Matcher setting = SETTING.matcher(statement);
            if (statement.contains("execution.runtime-mode")) {
                // Only the SQL client can change the mode of a session.
                sql = Sql.batch();
                for (String declaration : declarations) {
                    sql.run(declaration);
                }
            } else if (setting.matches()) {
                sql.tables().getConfig().set(setting.group(1), setting.group(2));
            } else if (statement.matches("(?s)(SELECT|CALL).*")) {
                results.add(sql.rows(statement).stream().sorted().toList());
            } else {
                sql.run(statement);
                if (statement.startsWith("CREATE")) {
                    declarations.add(statement);
                }
            }
        }
        return results;
    }

    @Test
    void everyJavaSnippetIsInThisFile() throws IOException {
        String source =
                Files.readString(
                        ROOT.resolve(
                                "flink-connector-lance/src/test/java/dev/featuresink/lance/ManualITCase.java"));
        assertThat(source).containsIgnoringWhitespaces(snippets("reading.md", "java").get(0));
        for (String page : List.of("event-time.md", "changelog.md", "merging.md")) {
            assertThat(source).containsIgnoringWhitespaces(snippets(page, "java").get(0));
        }
        assertThat(snippets("log.md", "java").get(0).lines())
                .allSatisfy(line -> assertThat(source).containsIgnoringWhitespaces(line));
    }

    @Test
    void readingAndTheLog() throws Exception {
        List<String> both = List.of("1, Ada, [0.0, 1.0]", "2, Grace, [1.0, 0.0]");
        assertThat(run("reading.md"))
                .containsExactly(
                        List.of("Ada"),
                        both,
                        both,
                        List.of("2, Grace"),
                        List.of("2, Grace"),
                        List.of("2, Grace", "7, null"),
                        List.of(
                                "Ada, Ada, 0.0",
                                "Ada, Grace, 2.0",
                                "Grace, Ada, 2.0",
                                "Grace, Grace, 0.0"));

        String path = data.resolve("lake/users.lance").toString();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        LanceSource source = LanceSource.builder().setPath(path).setVersion(2).build();
        DataStream<RowData> rows =
                env.fromSource(source, WatermarkStrategy.noWatermarks(), "users");
        assertThat(rows.map(row -> row.getLong(0)).executeAndCollect(9))
                .containsExactlyInAnyOrder(1L, 2L);

        try (LanceLog log = LanceLog.open(path, Map.of())) {
            List<Commit> history = log.history();
            TableSnapshot pinned = log.snapshotAt(2);
            List<FragmentFiles> files = log.files(pinned, "name = 'Ada'");
            assertThat(history).hasSize(2);
            assertThat(files).hasSize(1);
        }
    }

    /** Has fewer columns than the table. */
    public record Spend(long id, Double spend) {}

    @Test
    void merging() throws Exception {
        assertThat(run("merging.md"))
                .containsExactly(List.of("1, 5, cart, 20, 9.5", "2, null, null, null, 4.0"));

        String path = data.resolve("lake/users.lance").toString();
        LanceSink<Spend> sink =
                LanceSink.builder(Spend.class)
                        .setPath(path)
                        .setPrimaryKey("id")
                        .setMergeEngine("partial-update")
                        .build();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromData(new Spend(1, 12.0)).sinkTo(sink);
        env.execute();
        assertThat(LanceTables.rows(path))
                .map(row -> row.values().toString())
                .containsExactlyInAnyOrder("[1, 5, cart, 20, 12.0]", "[2, null, null, null, 4.0]");
    }

    @Test
    void branches() throws Exception {
        assertThat(run("branches.md"))
                .containsExactly(
                        List.of("2"),
                        List.of("1, 10, 10", "2, 20, 25", "3, null, 30"),
                        List.of("2"));
        assertThat(data.resolve("lake/users.lance/tree/trial")).doesNotExist();
    }

    @Test
    void eventTime() throws Exception {
        assertThat(run("event-time.md"))
                .containsExactly(List.of("11, 30", "9, 10"), List.of("10, 15", "9, 5"));

        String path = data.resolve("lake/delays.lance").toString();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        LanceSource source =
                LanceSource.builder()
                        .setPath(path)
                        .setEventTime("t", Duration.ofMinutes(1))
                        .build();
        DataStream<RowData> rows =
                env.fromSource(source, WatermarkStrategy.noWatermarks(), "delays");

        assertThat(
                        rows.map(row -> row.getInt(1))
                                .windowAll(TumblingEventTimeWindows.of(Duration.ofHours(1)))
                                .sum(0)
                                .executeAndCollect(9))
                .containsExactly(20, 30);
    }

    @Test
    void theChangelog() throws Exception {
        assertThat(run("changelog.md"))
                .containsExactly(
                        List.of("+U[1, Oslo]", "-U[1, Paris]"),
                        List.of("3, +U, 1, Oslo", "3, -U, 1, Paris"));

        String path = data.resolve("lake/users.lance").toString();
        LanceSource source =
                LanceSource.builder()
                        .setPath(path)
                        .setPrimaryKey("id")
                        .setOption("scan.changelog", "upsert")
                        .setDiscoveryInterval(Duration.ofSeconds(1))
                        .build();

        assertThat(
                        StreamExecutionEnvironment.getExecutionEnvironment()
                                .fromSource(source, WatermarkStrategy.noWatermarks(), "users")
                                .map(row -> row.getString(1).toString())
                                .executeAndCollect(2))
                .containsExactlyInAnyOrder("Oslo", "Rome");
    }

    @Test
    void theCatalog() throws Exception {
        assertThat(run("catalog.md").get(0)).hasSizeGreaterThan(4);
        assertThat(LanceTables.rows(data.resolve("lake/features/adults.lance").toString()))
                .isEmpty();
    }

    @Test
    void upserts() throws Exception {
        run("upserts.md");
        String path = data.resolve("totals.lance").toString();
        try (LanceLog log = LanceLog.open(path, Map.of())) {
            assertThat(
                            LanceTables.versions(path).stream()
                                    .map(version -> uncheckedRows(log, version)))
                    .containsExactly(2L, 1L, 0L);
        }
    }

    private static long uncheckedRows(LanceLog log, long version) {
        return assertDoesNotThrow(() -> log.snapshotAt(version).rows());
    }

    @Test
    void maintenance() throws Exception {
        assertThat(run("maintenance.md"))
                .hasSize(8)
                .first()
                .isEqualTo(List.of("0", "1", "2", "3", "4"));
        assertThat(LanceTables.rows(data.resolve("lake/users.lance").toString())).hasSize(1);
    }
}

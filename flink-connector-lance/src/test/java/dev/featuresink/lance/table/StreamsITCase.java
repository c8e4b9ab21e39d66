package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.time.Duration;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Event time and changelogs in SQL, on a cluster. */
class StreamsITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final int FLIGHTS = 200_000;
    private static final String FOLLOW = "continuous.discovery-interval=20 ms";
    private static final String HOURLY =
            "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE %s, DESCRIPTOR(t), INTERVAL '1' HOUR)) GROUP"
                    + " BY window_start, window_end";

    @TempDir private static Path shared;
    @TempDir private Path directory;
    private final Sql sql = Sql.in(RuntimeExecutionMode.STREAMING);

    /**
     * A flight every 36 seconds, so 100 an hour. The files of the two writers both span all the
     * time.
     */
    @BeforeAll
    static void writeFlights() throws Exception {
        try (DirectJob job =
                DirectJob.of(
                        DirectJob.at(shared.resolve("flights")),
                        "t TIMESTAMP(3), millis BIGINT, text STRING, airport INT")) {
            DateTimeFormatter dayFirst = DateTimeFormatter.ofPattern("dd.MM.yyyy HH:mm:ss");
            for (int writer = 0; writer < 2; writer++) {
                for (long flight = writer; flight < FLIGHTS; flight += 2) {
                    TimestampData time = TimestampData.fromEpochMillis(flight * 36_000);
                    job.put(
                            time,
                            time.getMillisecond(),
                            dayFirst.format(time.toLocalDateTime()),
                            (int) flight % 7);
                }
                job.abortCheckpoint();
            }
            job.commit();
        }
    }

    private static List<String> take(CloseableIterator<Row> rows, int count) {
        return Stream.generate(rows::next).limit(count).map(Row::toString).toList();
    }

    private CloseableIterator<Row> start(String query) {
        return sql.tables().executeSql(query).collect();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "t TIMESTAMP(3), WATERMARK FOR t AS t - INTERVAL '1' MINUTE",
                "t TIMESTAMP(3), WATERMARK FOR t AS SOURCE_WATERMARK()",
                "millis BIGINT, t AS TO_TIMESTAMP_LTZ(millis, 3), WATERMARK FOR t AS t",
                "text STRING, t AS TO_TIMESTAMP(text, 'dd.MM.yyyy HH:mm:ss'), WATERMARK FOR t AS t"
            })
    void windowsCountEveryRow(String time) throws Exception {
        sql.declare("flights", "airport INT, " + time, shared.resolve("flights"));

        assertThat(sql.rows(HOURLY, "flights")).hasSize(FLIGHTS / 100).containsOnly("100");
    }

    @Test
    void theWatermarkFollowsTheScanEvenWithAFilter() throws Exception {
        sql.tables().getConfig().set("parallelism.default", "1");
        sql.declare(
                "flights",
                "airport INT, t TIMESTAMP(3), WATERMARK FOR t AS t",
                shared.resolve("flights"));

        List<String> hoursBehind =
                sql.rows(
                        "SELECT TIMESTAMPDIFF(HOUR, COALESCE(CURRENT_WATERMARK(t), TIMESTAMP"
                                + " '1970-01-01 00:00:00'), t) FROM flights WHERE airport = 3");

        assertThat(hoursBehind)
                .hasSize(FLIGHTS / 7)
                .allMatch(hours -> Integer.parseInt(hours) < FLIGHTS / 100 / 15);
    }

    @Test
    void aTemporalJoinOnADeclaredKeyGivesEachLabelTheFeatureOfItsTime() throws Exception {
        String columns = "airport INT, millis BIGINT, t TIMESTAMP(3), WATERMARK FOR t AS t";
        sql.declare("labels", columns, shared.resolve("flights"))
                .declare(
                        "features",
                        columns + ", PRIMARY KEY (airport) NOT ENFORCED",
                        shared.resolve("flights"));

        assertThat(
                        sql.rows(
                                """
                                SELECT l.millis - f.millis FROM (SELECT MOD(airport + 6, 7) AS other, millis, t FROM labels WHERE MOD(millis / 36000, 5) = 1) AS l
                                LEFT JOIN features FOR SYSTEM_TIME AS OF l.t AS f ON l.other = f.airport
                                """))
                .hasSize(FLIGHTS / 5)
                .containsOnly("36000");
    }

    @Test
    void aFollowerHasItsWritersWatermarkAndATableCanBeReadAsOfIt() throws Exception {
        Path table = directory.resolve("t");
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "t TIMESTAMP(3)")) {
            long hour = Duration.ofHours(1).toMillis();
            // The writer's watermark lags hours behind its newest row, which no fixed delay would
            // tell.
            job.put(TimestampData.fromEpochMillis(0))
                    .put(TimestampData.fromEpochMillis(9 * hour))
                    .advance(hour)
                    .commit();
            sql.declare(
                    "t", "t TIMESTAMP(3), WATERMARK FOR t AS SOURCE_WATERMARK()", table, FOLLOW);
            try (CloseableIterator<Row> windows = start(HOURLY.formatted("t"))) {
                assertThat(take(windows, 1)).containsExactly("+I[1]");
                job.put(TimestampData.fromEpochMillis(hour + 1))
                        .put(TimestampData.fromEpochMillis(hour + 2))
                        .advance(3 * hour)
                        .commit();

                assertThat(take(windows, 1)).containsExactly("+I[2]");
            }
        }
        assertThat(
                        Sql.batch()
                                .declare(
                                        "t",
                                        "t TIMESTAMP(3)",
                                        table,
                                        "scan.watermark=1970-01-01T00:30:00")
                                .rows("SELECT COUNT(*) FROM t"))
                .containsExactly("2");
    }

    @Test
    void aQuietTableGoesIdleWhenTheJobSaysSo() throws Exception {
        Path quiet = directory.resolve("quiet");
        try (DirectJob job = DirectJob.of(DirectJob.at(quiet), "t TIMESTAMP(3)")) {
            job.put(TimestampData.fromEpochMillis(0)).commit();
        }
        String columns = "t TIMESTAMP(3), WATERMARK FOR t AS t";
        sql.tables().getConfig().set("table.exec.source.idle-timeout", "1 s");
        sql.declare("quiet", columns, quiet, FOLLOW)
                .run(
                        "CREATE TABLE busy (t AS CAST(CURRENT_TIMESTAMP AS TIMESTAMP(3)), n INT,"
                                + " WATERMARK FOR t AS t) WITH ('connector' = 'datagen',"
                                + " 'rows-per-second' = '20')")
                .run("CREATE VIEW `both` AS SELECT t FROM quiet UNION ALL SELECT t FROM busy");

        try (CloseableIterator<Row> windows = start(HOURLY.formatted("`both`"))) {
            assertThat(take(windows, 1)).containsExactly("+I[1]");
        }
    }

    private void writeUsers() throws Exception {
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        batch.run(
                        "CREATE TABLE users (id INT, city STRING, t TIMESTAMP(3), PRIMARY KEY (id)"
                                + " NOT ENFORCED, WATERMARK FOR t AS t)")
                .run(
                        "INSERT INTO users VALUES (1, 'Paris', TIMESTAMP '2026-01-01 00:00:00'),"
                                + " (2, 'Rome', TIMESTAMP '2026-01-01 00:00:00')")
                .run("INSERT INTO users VALUES (1, 'Rome', TIMESTAMP '2026-01-03 00:00:00')");
        sql.useCatalog(directory, Map.of());
    }

    @ParameterizedTest
    @ValueSource(strings = {"upsert", "full"})
    void anAggregateOfAFollowedChangelogEndsAsThatOfTheTable(String mode) throws Exception {
        writeUsers();
        Map<Object, Object> counts = new HashMap<>();
        try (CloseableIterator<Row> changes =
                start(
                        "SELECT city, COUNT(*) FROM users /*+ OPTIONS('scan.changelog' = '%s', 'scan.version' = '2', 'continuous.discovery-interval' = '20 ms') */ GROUP BY city"
                                .formatted(mode))) {
            Sql.batch()
                    .useCatalog(directory, Map.of())
                    .run("DELETE FROM users WHERE id = 2")
                    .run("INSERT INTO users VALUES (3, 'Oslo', TIMESTAMP '2026-01-04 00:00:00')");
            while (!counts.equals(Map.of("Rome", 1L, "Oslo", 1L))) {
                Row change = changes.next();
                boolean adds =
                        change.getKind() == RowKind.INSERT
                                || change.getKind() == RowKind.UPDATE_AFTER;
                assertThat(
                                adds
                                        ? counts.put(change.getField(0), change.getField(1))
                                        : counts.remove(change.getField(0)))
                        .isEqualTo(adds ? null : change.getField(1));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"upsert", "full"})
    void aKeyedTableIsTheVersionedSideOfATemporalJoin(String mode) throws Exception {
        writeUsers();
        sql.run("CREATE TABLE visits (id INT, t TIMESTAMP(3), WATERMARK FOR t AS t)")
                .run(
                        "INSERT INTO visits VALUES (1, TIMESTAMP '2026-01-02 00:00:00'), (1,"
                                + " TIMESTAMP '2026-01-04 00:00:00'), (1, TIMESTAMP '2025-01-01"
                                + " 00:00:00')");

        assertThat(
                        sql.rows(
                                """
                                SELECT DAYOFMONTH(v.t), u.city FROM visits AS v
                                LEFT JOIN users /*+ OPTIONS('scan.changelog' = '%s', 'scan.after-version' = '1') */ FOR SYSTEM_TIME AS OF v.t AS u ON v.id = u.id
                                """,
                                mode))
                .containsExactlyInAnyOrder("1, null", "2, Paris", "4, Rome");
    }

    @Test
    void inBatchModeAChangeIsARowThatTellsItsKind() throws Exception {
        writeUsers();
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        String range = "/*+ OPTIONS('scan.changelog' = 'full', 'scan.after-version' = '1') */";
        String kind = "id INT, kind STRING METADATA FROM 'row_kind' VIRTUAL";

        assertThat(
                        batch.rows(
                                "SELECT _version, _row_kind, city FROM `users$changes` %s WHERE id"
                                        + " = 1",
                                range))
                .containsExactlyInAnyOrder("2, +I, Paris", "3, -U, Paris", "3, +U, Rome");
        assertThat(batch.rows("SELECT COUNT(*) FROM `users$changes` %s", range))
                .containsExactly("4");
        assertThat(batch.refusal("SELECT * FROM users %s", range)).contains("'<name>$changes'");
        batch.declare("keyless", kind, directory.resolve("users.lance"))
                .declare(
                        "keyed",
                        kind + ", PRIMARY KEY (id) NOT ENFORCED",
                        directory.resolve("users.lance"));
        assertThat(batch.rows("SELECT kind FROM keyless %s WHERE id = 1", range))
                .containsExactlyInAnyOrder("+I", "-D", "+I");
        assertThat(batch.refusal("SELECT * FROM keyed %s", range))
                .contains("name the key in 'scan.changelog.key'");
        assertThat(batch.refusal("SELECT * FROM keyless"))
                .contains("Only a changelog has METADATA columns");
    }

    @Test
    void aConsumerIsStoredAtCheckpointsAndCanBeListedAndReset() throws Exception {
        writeUsers();
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        String consumers = "SELECT consumer_id, next_version FROM `users$consumers`";
        String follow =
                "SELECT id, city FROM users /*+ OPTIONS('scan.changelog' = 'full', 'consumer-id' ="
                        + " 'online', 'continuous.discovery-interval' = '20 ms') */";
        sql.tables().getConfig().set("execution.checkpointing.interval", "100 ms");
        TableResult first = sql.tables().executeSql(follow);
        while (!batch.rows(consumers).equals(List.of("online, 4"))) {
            assertThat(first.getJobClient().orElseThrow().getJobStatus().get().isTerminalState())
                    .isFalse();
        }
        JobClient job = first.getJobClient().orElseThrow();
        job.cancel()
                .thenCompose(done -> job.getJobExecutionResult())
                .handle((result, cancelled) -> result)
                .get();

        assertThat(batch.rows("CALL sys.reset_consumer('users', 'online', 3)"))
                .containsExactly("3");
        try (CloseableIterator<Row> changes = start(follow)) {
            assertThat(take(changes, 2)).containsExactly("-U[1, Paris]", "+U[1, Rome]");
        }
        assertThat(batch.refusal("CALL sys.reset_consumer('users', 'other', 3)"))
                .contains("Its consumers: online");
    }

    @Test
    void aSearchWorksOnATableWithAWatermark() throws Exception {
        sql.useCatalog(directory, Map.of())
                .run(
                        "CREATE TABLE items (id INT, v ARRAY<FLOAT>, t TIMESTAMP(3), WATERMARK FOR"
                                + " t AS t) WITH ('fields.v.dimension' = '2')")
                .run("INSERT INTO items VALUES (1, ARRAY[0, 1], TIMESTAMP '2026-01-01 00:00:00')")
                .run("CREATE TEMPORARY VIEW asks AS SELECT id, v FROM items");

        assertThat(
                        sql.rows(
                                "SELECT n.id FROM asks AS a, LATERAL (SELECT * FROM"
                                    + " TABLE(VECTOR_SEARCH(TABLE items, DESCRIPTOR(v), a.v, 1)))"
                                    + " AS n"))
                .containsExactly("1");
    }
}

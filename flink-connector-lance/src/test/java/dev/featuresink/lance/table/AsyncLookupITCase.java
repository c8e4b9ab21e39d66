package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Asynchronous lookups and searches in SQL, with Flink's hints. */
class AsyncLookupITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final String COLUMNS = "id BIGINT, name STRING";
    private static final String ASYNC = "lookup.async=true";
    private static final String PARTIAL = "lookup.cache=PARTIAL;lookup.partial-cache.max-rows=100";
    private static final String JOIN =
            "SELECT %s p.id, t.name FROM probes AS p LEFT JOIN t FOR SYSTEM_TIME AS OF p.now ON"
                    + " p.id = t.id";
    private static final String RETRY =
            "/*+ LOOKUP('table' = 't', 'retry-predicate' = 'lookup_miss', 'retry-strategy' ="
                    + " 'fixed_delay', 'fixed-delay' = '100 ms', 'max-attempts' = '%d', 'timeout' ="
                    + " '%s') */";

    @TempDir Path directory;

    private Path table() {
        return directory.resolve("t.lance");
    }

    /**
     * The table t has the ids below {@code rows}, and the view probes those up to {@code
     * lastProbe}.
     */
    private Sql session(int rows, int lastProbe, String options) throws Exception {
        try (DirectJob job = DirectJob.of(DirectJob.at(table()), COLUMNS)) {
            for (long id = 0; id < rows; id++) {
                job.put(id, "n" + id);
            }
            job.commit();
        }
        Sql sql =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare("t", COLUMNS, table(), options.split(";"));
        sql.tables().getConfig().set("parallelism.default", "1");
        return sql.run(
                "CREATE TABLE probes (id BIGINT, now AS PROCTIME()) WITH ('connector' = 'datagen',"
                    + " 'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' ="
                    + " '%d')",
                lastProbe);
    }

    @ParameterizedTest
    @ValueSource(strings = {ASYNC, ASYNC + ";" + PARTIAL})
    void rowsKeepTheirOrderAndAHintChoosesTheKindOfLookup(String options) throws Exception {
        Sql sql = session(500, 999, options);

        assertThat(
                        sql.rows(
                                JOIN,
                                "/*+ LOOKUP('table' = 't', 'async' = 'true', 'capacity' = '300')"
                                        + " */"))
                .isEqualTo(
                        IntStream.range(0, 1000)
                                .mapToObj(id -> id + ", " + (id < 500 ? "n" + id : null))
                                .toList());
        assertThat(sql.tables().explainSql(JOIN.formatted(""))).contains("async=[ORDERED");
        assertThat(
                        sql.tables()
                                .explainSql(
                                        JOIN.formatted(
                                                "/*+ LOOKUP('table' = 't', 'async' = 'false') */")))
                .doesNotContain("async=[");
    }

    /** Another operator could change the ids under which a savepoint holds the job's state. */
    @ParameterizedTest
    @ValueSource(strings = {"lookup.cache=NONE", PARTIAL})
    void aJoinStaysSynchronousWithoutTheOption(String options) throws Exception {
        assertThat(session(1, 1, options).tables().explainSql(JOIN.formatted("")))
                .contains("LookupJoin")
                .doesNotContain("async=[");
    }

    @Test
    void aFullCacheIsRefused() throws Exception {
        assertThat(session(1, 1, ASYNC + ";lookup.cache=FULL").refusal(JOIN, ""))
                .contains("'lookup.async' has no effect");
    }

    @ParameterizedTest
    @ValueSource(strings = {"lookup.async=false", ASYNC, ASYNC + ";" + PARTIAL})
    void aRetrySeesARowThatIsCommittedAfterTheMiss(String options) throws Exception {
        Sql sql = session(1, 1, options + ";lookup.refresh-interval=1 h");
        try (CloseableIterator<Row> rows =
                        sql.tables()
                                .executeSql(JOIN.formatted(RETRY.formatted(200, "1 min")))
                                .collect();
                DirectJob job = DirectJob.of(DirectJob.at(table()), COLUMNS)) {
            assertThat(rows.next())
                    .as("the job has opened the version without the id 1")
                    .isEqualTo(Row.of(0L, "n0"));
            job.put(1L, "late").commit();
            assertThat(rows.next()).isEqualTo(Row.of(1L, "late"));
        }
    }

    @Test
    void aFailedLookupFailsTheJobAndIsNoMissEvenOnTheLastRetry() throws Exception {
        Sql sql = session(1, 0, ASYNC + ";lookup.max-retries=0");
        FileUtils.deleteDirectory(table().resolve("data").toFile());

        assertThat(sql.refusal(JOIN, "")).contains("Lance was reading");
        assertThat(sql.refusal(JOIN, RETRY.formatted(1, "2 s"))).contains("timed out");
    }

    @Test
    void concurrentSearchesGiveTheRowsOfSingleOnes() throws Exception {
        String columns = "id BIGINT, v ARRAY<FLOAT>";
        LayoutRequest layout =
                new LayoutRequest(
                        AllTypes.rowType(columns),
                        Map.of("v", new ColumnOptions(2, false, false, null)),
                        null);
        Random random = new Random(1);
        try (DirectJob job = DirectJob.of(DirectJob.at(table()), layout, DirectJob.LIMITS)) {
            for (long id = 0; id < 100; id++) {
                job.put(id, new float[] {random.nextFloat(), random.nextFloat()});
            }
            job.commit();
        }
        // The table looks for a newer version often, while other searches run.
        Sql sql =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare("t", columns, table(), "lookup.refresh-interval=50 ms")
                        .declare("async_t", columns, table(), ASYNC);
        String search =
                "SELECT q.id, s.id, s.score FROM t AS q, LATERAL (SELECT * FROM"
                        + " TABLE(VECTOR_SEARCH(TABLE %s, DESCRIPTOR(v), q.v, 3, MAP[%s]))) AS s";
        String single = search.formatted("t", "'search.metric', 'l2'");
        String concurrent = search.formatted("t", "'async', 'true'");

        assertThat(sql.rows(concurrent)).hasSize(300).isEqualTo(sql.rows(single));
        assertThat(plan(sql, single)).doesNotContain("\"asyncOptions\" : {");
        assertThat(plan(sql, concurrent)).contains("\"asyncOptions\" : {");
        assertThat(plan(sql, search.formatted("async_t", "'search.metric', 'l2'")))
                .contains("\"asyncOptions\" : {");
        sql.run("CREATE TEMPORARY VIEW short AS SELECT id, ARRAY[v[1]] AS v FROM t");
        assertThat(sql.refusal(concurrent.replace("FROM t AS q", "FROM short AS q")))
                .contains("holds 2 floats, but a query has 1");
    }

    private static String plan(Sql sql, String query) {
        sql.tables()
                .executeSql(
                        "CREATE TEMPORARY TABLE IF NOT EXISTS nowhere (a BIGINT, b BIGINT, c"
                                + " DOUBLE) WITH ('connector' = 'blackhole')");
        return sql.tables().compilePlanSql("INSERT INTO nowhere " + query).asJsonString();
    }
}

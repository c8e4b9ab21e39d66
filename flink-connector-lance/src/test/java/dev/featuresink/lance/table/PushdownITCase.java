package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Queries give the same rows whether Lance or Flink evaluates their filters. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PushdownITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final int QUERIES_PER_JOB = 30;
    private static final List<String> SIGNS = List.of("=", "<>", "<", "<=", ">", ">=");
    private static final List<String> INTEGERS =
            List.of(
                    "0",
                    "1",
                    "-1",
                    "2",
                    "127",
                    "-128",
                    "255",
                    "300",
                    "1.5",
                    "2.0",
                    "4294967295",
                    "9223372036854775807",
                    "-9223372036854775808");
    private static final List<String> REALS =
            List.of(
                    "0",
                    "1",
                    "0.0",
                    "0.1",
                    "-2.5",
                    "CAST(0.1 AS FLOAT)",
                    "1E-1",
                    "0E0",
                    "-25E-1",
                    "16777217");
    private static final List<String> TEXTS =
            List.of(
                    "''",
                    "'a'",
                    "'it''s'",
                    "''''''",
                    "'b\\c'",
                    "'\\'",
                    "'x'' OR ''1''=''1'",
                    "'é'",
                    "'\"`'",
                    "'a '",
                    "U&'\\000A'");
    private static final List<String> TIMES =
            List.of(
                    "'1970-01-01 00:00:00'",
                    "'1969-12-31 23:59:59.999'",
                    "'1970-01-01 00:00:00.001'",
                    "'1970-01-01 00:00:01'",
                    "'2500-01-01 00:00:00'");
    private static final Map<String, List<String>> LITERALS =
            new TreeMap<>(
                    Map.ofEntries(
                            Map.entry("i8", INTEGERS),
                            Map.entry("`select`", INTEGERS),
                            Map.entry("u8", INTEGERS),
                            Map.entry("u32", INTEGERS),
                            Map.entry(
                                    "u64",
                                    List.of(
                                            "0",
                                            "1",
                                            "-1",
                                            "9223372036854775807",
                                            "CAST('18446744073709551615' AS DECIMAL(20, 0))")),
                            Map.entry("half", REALS),
                            Map.entry("f", REALS),
                            Map.entry("d", REALS),
                            Map.entry("money", List.of("0", "1.25", "-1.25", "1.255", "100000")),
                            Map.entry("`Odd Name`", TEXTS),
                            Map.entry("`odd name`", TEXTS),
                            Map.entry("`q\"u'ö`", TEXTS),
                            Map.entry("category", TEXTS),
                            Map.entry("flag", List.of("TRUE", "FALSE")),
                            Map.entry(
                                    "`day`",
                                    List.of(
                                            "DATE '1970-01-01'",
                                            "DATE '1969-12-31'",
                                            "DATE '2500-01-01'")),
                            Map.entry(
                                    "millis",
                                    TIMES.stream().map(time -> "TIMESTAMP " + time).toList()),
                            Map.entry(
                                    "nanos",
                                    TIMES.stream().map(time -> "TIMESTAMP " + time).toList()),
                            Map.entry(
                                    "utc",
                                    TIMES.stream()
                                            .map(
                                                    time ->
                                                            "CAST(TIMESTAMP "
                                                                    + time
                                                                    + " AS TIMESTAMP_LTZ(3))")
                                            .toList()),
                            Map.entry(
                                    "paris",
                                    TIMES.stream()
                                            .map(
                                                    time ->
                                                            "CAST(TIMESTAMP "
                                                                    + time
                                                                    + " AS TIMESTAMP_LTZ(3))")
                                            .toList())));
    private static final String COLUMNS =
            """
            id BIGINT, i8 TINYINT, `select` BIGINT, u8 SMALLINT, u32 BIGINT, u64 DECIMAL(20, 0), half FLOAT, f FLOAT, d DOUBLE,
            money DECIMAL(6, 2), `Odd Name` STRING, `odd name` STRING, `q"u'ö` STRING, category STRING, flag BOOLEAN, `day` DATE,
            millis TIMESTAMP(3), nanos TIMESTAMP(3), utc TIMESTAMP_LTZ(3), paris TIMESTAMP_LTZ(3)
            """;

    private Path table;

    @BeforeAll
    void writeWithPylance(@TempDir Path directory) throws Exception {
        table = directory.resolve("t.lance");
        Python.run(
                """
                import decimal, random, struct, sys, lance, numpy as np, pyarrow as pa
                random.seed(1)
                def column(values, type):
                    return pa.array([random.choice(values + [None]) for _ in range(400)], type)
                negative_nan = struct.unpack("d", struct.pack("Q", 0xfff8 << 48))[0]
                reals = [0.0, -0.0, 0.1, 1.0, -2.5, 16777216.0, float("nan"), negative_nan, float("inf"), float("-inf")]
                texts = ["", "a", "a ", "it's", "''", "'", "b\\\\c", "\\\\", "x' OR '1'='1", "é", '"`', "\\n", "😀", "\\uffff"]
                times = [0, -1, 1, 1000]
                halves = np.array([random.choice(reals[:5] + reals[6:]) for _ in range(400)], "f2")
                rows = pa.table({
                    "id": range(400), "i8": column([0, 1, -1, 127, -128], pa.int8()),
                    "select": column([0, 1, 2, 2**63 - 1, -2**63], pa.int64()), "u8": column([0, 1, 255], pa.uint8()),
                    "u32": column([0, 2, 2**32 - 1], pa.uint32()), "u64": column([0, 1, 2**63 - 1, 2**63, 2**64 - 1], pa.uint64()),
                    "half": pa.array(halves, mask=np.arange(400) % 9 == 0), "f": column(reals, pa.float32()), "d": column(reals, pa.float64()),
                    "money": column([decimal.Decimal(n) for n in ["0", "1.25", "-1.25", "1.26"]], pa.decimal128(6, 2)),
                    "Odd Name": column(texts, pa.string()), "odd name": column(texts, pa.large_string()),
                    "q\\"u'ö": column(texts, pa.string()), "category": column(texts, pa.string()).dictionary_encode(),
                    "flag": column([True, False], pa.bool_()), "day": column([0, -1, 1], pa.date32()),
                    "millis": column(times, pa.timestamp("ms")), "nanos": column([0, 1, -1, 999999, 10**6, -10**6, 10**9], pa.timestamp("ns")),
                    "utc": column(times, pa.timestamp("ms", "UTC")), "paris": column(times, pa.timestamp("ms", "Europe/Paris"))})
                table = lance.write_dataset(rows[:300], sys.argv[1], max_rows_per_file=100, data_storage_version="2.1")
                for name, kind in [("i8", "BITMAP"), ("u32", "BTREE"), ("flag", "BITMAP"), ("millis", "BTREE"), ("day", "BTREE"), ("d", "BTREE")]:
                    table.create_scalar_index(name, kind)
                lance.write_dataset(rows[300:], sys.argv[1], mode="append").delete("id % 7 = 0")
                """,
                table.toString());
    }

    /** {@code pushed} is the SQL source, and {@code plain} the same rows as a stream. */
    private Sql session() throws Exception {
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment()
                        .setRuntimeMode(RuntimeExecutionMode.BATCH)
                        .setParallelism(1);
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.getConfig().set("table.local-time-zone", "UTC");
        LanceSource source =
                LanceSource.builder()
                        .setPath(table.toString())
                        .setSchema(AllTypes.rowType(COLUMNS))
                        .build();
        tables.createTemporaryView(
                "plain", env.fromSource(source, WatermarkStrategy.noWatermarks(), "plain"));
        return new Sql(tables).declare("pushed", COLUMNS, table);
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static String condition(Random random, int depth) {
        String column = pick(random, List.copyOf(LITERALS.keySet()));
        Supplier<String> literal = () -> pick(random, LITERALS.get(column));
        return switch (random.nextInt(depth == 0 ? 7 : 11)) {
            case 0, 1, 2 -> column + " " + pick(random, SIGNS) + " " + literal.get();
            case 3 -> literal.get() + " " + pick(random, SIGNS) + " " + column;
            case 4 -> column + pick(random, List.of(" IS NULL", " IS NOT NULL"));
            case 5 ->
                    "%s %sIN (%s, %s)"
                            .formatted(
                                    column,
                                    pick(random, List.of("", "NOT ")),
                                    literal.get(),
                                    literal.get());
            case 6 -> "%s BETWEEN %s AND %s".formatted(column, literal.get(), literal.get());
            case 7 -> "NOT (" + condition(random, depth - 1) + ")";
            default ->
                    "(%s %s %s)"
                            .formatted(
                                    condition(random, depth - 1),
                                    pick(random, List.of("AND", "OR", "OR")),
                                    condition(random, depth - 1));
        };
    }

    /** {@code -Dpushdown.seeds} runs more. */
    @Test
    void randomFiltersSelectTheSameRowsWithAndWithoutPushdown() throws Exception {
        Sql sql = session();
        int pushed = 0;
        int seeds = Integer.getInteger("pushdown.seeds", 3);
        List<String> differences = new ArrayList<>();
        for (int seed = 0; seed < seeds; seed++) {
            Random random = new Random(seed);
            List<String> conditions =
                    Stream.generate(() -> condition(random, 2)).limit(QUERIES_PER_JOB).toList();
            String query =
                    IntStream.range(0, conditions.size())
                            .mapToObj(
                                    i ->
                                            "SELECT %d, id, flag FROM pushed WHERE %s"
                                                    .formatted(i, conditions.get(i)))
                            .collect(Collectors.joining(" UNION ALL "));
            List<String> with = sql.rows("%s", query);
            List<String> without = sql.rows("%s", query.replace("FROM pushed", "FROM plain"));
            pushed +=
                    Pattern.compile("filter=\\[[^]]")
                            .matcher(
                                    sql.tables()
                                            .explainSql(query)
                                            .split("Optimized Execution Plan")[1])
                            .results()
                            .count();
            for (int i = 0; i < conditions.size(); i++) {
                String prefix = i + ", ";
                if (!with.stream()
                        .filter(row -> row.startsWith(prefix))
                        .sorted()
                        .toList()
                        .equals(
                                without.stream()
                                        .filter(row -> row.startsWith(prefix))
                                        .sorted()
                                        .toList())) {
                    differences.add(conditions.get(i));
                }
            }
        }
        assertThat(differences).isEmpty();
        assertThat(pushed)
                .as("filters that Lance evaluated")
                .isGreaterThan(seeds * QUERIES_PER_JOB / 2);
    }

    @Test
    void aLongListOfValuesIsPushedDown() throws Exception {
        Sql sql = session();
        String query =
                "SELECT COUNT(*) FROM pushed WHERE id IN ("
                        + IntStream.range(0, 200)
                                .mapToObj(i -> "" + 2 * i)
                                .collect(Collectors.joining(", "))
                        + ")";
        assertThat(sql.tables().explainSql(query)).contains("aggregates=[");
        assertThat(sql.rows(query)).containsExactly("171");
    }

    @Test
    void projectionsLimitsAndCountsArePushedDown() throws Exception {
        Sql sql = session();
        for (String where : List.of("", "WHERE i8 > 0", "WHERE id < 0")) {
            String count = "SELECT COUNT(*), COUNT(1) + 1 FROM pushed " + where;
            assertThat(sql.tables().explainSql(count)).contains("aggregates=[");
            assertThat(sql.rows(count)).isEqualTo(sql.rows(count.replace("pushed", "plain")));
        }
        for (String where : List.of("", "WHERE i8 > 0")) {
            String limited = "SELECT flag, id FROM pushed " + where + " LIMIT 95";
            assertThat(sql.tables().explainSql(limited)).contains("limit=[95]", "project=[");
            assertThat(sql.rows(limited))
                    .hasSize(95)
                    .doesNotHaveDuplicates()
                    .isSubsetOf(sql.rows("SELECT flag, id FROM plain " + where));
        }
        assertThat(sql.rows("SELECT COUNT(*) FROM (SELECT id FROM pushed LIMIT 10)"))
                .containsExactly("10");
        assertThat(sql.rows("SELECT 1 FROM pushed")).hasSize(342);
    }
}

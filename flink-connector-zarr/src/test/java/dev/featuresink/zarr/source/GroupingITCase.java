package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.featuresink.common.testing.Python;
import dev.featuresink.zarr.model.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Partial aggregates in the source, against Flink's own aggregation of the rows. */
class GroupingITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(2)
                            .build());

    private static final String COLUMNS =
            "`time` TIMESTAMP(3), lat FLOAT, x BIGINT, station STRING, plain FLOAT, marked FLOAT,"
                    + " packed FLOAT, wild DOUBLE, noisy DOUBLE, gappy INT, i8 TINYINT,"
                    + " i16 SMALLINT, i32 INT, i64 BIGINT, u8 SMALLINT, height INT";
    private static final List<String> KEYS = List.of("`time`", "lat", "x", "station");
    private static final List<String> VARIABLES =
            List.of(
                    "plain", "marked", "packed", "wild", "noisy", "gappy", "i8", "i16", "i32",
                    "i64", "u8", "height");
    private static final List<String> FUNCTIONS = List.of("SUM", "AVG", "MIN", "MAX", "COUNT");
    private static final List<String> FILTERS =
            List.of(
                    "TRUE",
                    "x IN (0, 1, 3, 6, 7, 12)",
                    "lat > 0 AND station <> 'b'",
                    "`time` > TIMESTAMP '2024-01-02 00:00:00' AND x <> 5",
                    "lat < 6 AND lat > 4");

    /** Nothing is pushed past a limit. */
    private static final String UNPUSHED = "(SELECT * FROM grid LIMIT 1000000)";

    @TempDir static Path stores;

    private final TableEnvironment tables =
            TableEnvironment.create(EnvironmentSettings.inBatchMode());

    @BeforeAll
    static void writeStores() throws Exception {
        Python.runWithZarr(Stores.resource("grouping-stores.py"), stores.toString());
    }

    private void declare(String columns) {
        tables.getConfig().set("parallelism.default", "1");
        tables.executeSql(
                "CREATE TABLE grid (%s) WITH ('connector' = 'zarr', 'path' = '%s', 'scan.parallelism' = '2')"
                        .formatted(columns, stores.resolve("grid.zarr")));
    }

    private long pushedScans(String query) {
        String plan = tables.explainSql(query).split("== Optimized Execution Plan ==", -1)[1];
        return plan.lines().filter(line -> line.contains("aggregates=[")).count();
    }

    /** Each group's aggregates, by its keys. */
    private Map<String, List<Object>> groupsOf(String query, int keys) throws Exception {
        Map<String, List<Object>> groups = new TreeMap<>();
        try (CloseableIterator<Row> rows = tables.executeSql(query).collect()) {
            while (rows.hasNext()) {
                Row row = rows.next();
                List<Object> fields =
                        IntStream.range(0, row.getArity()).mapToObj(row::getField).toList();
                String key = fields.subList(0, keys).toString();
                assertThat(groups.put(key, fields.subList(keys, fields.size()))).isNull();
            }
        }
        return groups;
    }

    /** Returns the groups. */
    private Map<String, List<Object>> assertPushedAndEqual(
            List<String> keys, List<String> calls, String filter) throws Exception {
        String query =
                "SELECT %s FROM grid WHERE %s GROUP BY (%s)"
                        .formatted(
                                Stream.concat(keys.stream(), calls.stream())
                                        .collect(Collectors.joining(", ")),
                                filter,
                                String.join(", ", keys));
        String unpushed = query.replace("FROM grid", "FROM " + UNPUSHED);
        assertThat(pushedScans(query)).as(query).isOne();

        Map<String, List<Object>> expected = groupsOf(unpushed, keys.size());
        Map<String, List<Object>> actual = groupsOf(query, keys.size());
        assertThat(actual.keySet()).as(query).isEqualTo(expected.keySet());
        for (String key : expected.keySet()) {
            for (int i = 0; i < calls.size(); i++) {
                Object found = actual.get(key).get(i);
                Object wanted = expected.get(key).get(i);
                // Only these sums are inexact, and so depend on the order of their terms.
                if (calls.get(i).matches("(SUM|AVG)\\(noisy\\)") && wanted != null) {
                    assertThat((Double) found).isCloseTo((Double) wanted, withinPercentage(1e-10));
                } else {
                    assertThat(found)
                            .as("%s of %s in %s", calls.get(i), key, query)
                            .isEqualTo(wanted);
                }
            }
        }
        return actual;
    }

    @Test
    void pushedAggregatesEqualFlinksOwn() throws Exception {
        declare(COLUMNS);
        Random random = new Random(Long.getLong("seed", 21));
        int groups = 0;
        // Any five queries in a row have each function of each variable, and each filter.
        for (int query = 0; query < Integer.getInteger("queries", 5); query++) {
            List<String> keys = new ArrayList<>(KEYS);
            Collections.shuffle(keys, random);
            List<String> calls = new ArrayList<>(List.of("COUNT(*)"));
            for (int i = 0; i < VARIABLES.size(); i++) {
                calls.add(
                        "%s(%s)"
                                .formatted(
                                        FUNCTIONS.get((query + i) % FUNCTIONS.size()),
                                        VARIABLES.get(i)));
            }
            Collections.shuffle(calls, random);
            String filter = FILTERS.get((query + query / FILTERS.size()) % FILTERS.size());
            groups +=
                    assertPushedAndEqual(keys.subList(0, (query + 1) % KEYS.size()), calls, filter)
                            .size();
        }
        assertThat(groups).isGreaterThan(100);
    }

    @Test
    void noRowsGiveNoGroupsOrOneRowOfNulls() throws Exception {
        declare(COLUMNS);
        List<String> calls = List.of("COUNT(plain)", "AVG(wild)", "SUM(i8)", "MIN(i64)");
        assertThat(assertPushedAndEqual(List.of("lat"), calls, "x > 99")).isEmpty();
        assertThat(assertPushedAndEqual(List.of(), calls, "x > 99").values())
                .containsExactly(Arrays.asList(0L, null, null, null));
    }

    @Test
    void aNaNOfANotNullColumnSpoilsItsSumAsInFlink() throws Exception {
        declare("`time` TIMESTAMP(3), lat FLOAT, x BIGINT, station STRING, plain FLOAT NOT NULL");
        assertThat(
                        assertPushedAndEqual(
                                        List.of("`time`", "x"), List.of("SUM(plain)"), "lat > 50")
                                .values())
                .map(sums -> ((Float) sums.get(0)).isNaN())
                .contains(true, false);
        assertThat(pushedScans("SELECT MAX(plain) FROM grid")).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "COUNT(NULLIF(i8, 0)) FROM grid",
                "COUNT(*) FROM grid GROUP BY FLOOR(lat)",
                "SUM(i32), COUNT(NULLIF(i8, 0)) FROM grid",
                "SUM(i32) FROM grid GROUP BY FLOOR(lat)",
                "SUM(i32 + 1) FROM grid",
                "SUM(i32) FROM " + UNPUSHED,
                "SUM(i32) FROM grid WHERE plain > 0",
                "SUM(i32) FILTER (WHERE plain > 0) FROM grid",
                "SUM(DISTINCT i32) FROM grid",
                "SUM(i32) FROM grid GROUP BY height",
                "SUM(i32) FROM grid GROUP BY ROLLUP (lat, x)",
                "SUM(i32) FROM grid GROUP BY `time`, lat, x, station"
            })
    void whatTheSourceCannotComputeIsLeftToFlink(String query) {
        declare(COLUMNS);
        assertThat(pushedScans("SELECT " + query)).isZero();
    }

    /** The count and the sum of the last column, by the columns with these indexes. */
    private static Scan sums(Scan scan, int... keyColumns) {
        Table table = scan.table();
        List<Table> keys =
                IntStream.of(keyColumns).mapToObj(i -> table.coordinate(i).orElseThrow()).toList();
        LogicalType[] types =
                Stream.concat(
                                keys.stream().map(key -> key.rowType().getTypeAt(0)),
                                Stream.of(new BigIntType(), new BigIntType()))
                        .toArray(LogicalType[]::new);
        List<Grouping.Call> calls =
                List.of(Grouping.Call.COUNT_ALL, new Grouping.Call(Grouping.Kind.SUM, 0));
        return scan.project(table.columns().size() - 1)
                .group(new Grouping(keys, calls, RowType.of(types)));
    }

    @Test
    void aRestoreNeitherLosesNorRepeatsAPartial() throws Exception {
        Scan all = Stores.scan(stores.resolve("grid.zarr"), "lat FLOAT, x BIGINT, i32 INT");
        Scan scan = sums(all, 1, 0);
        List<String> expected = SourceDriver.of(scan).rows.stream().map(List::toString).toList();
        int withinSplits = 0;
        for (int seed = 0; seed < 10; seed++) {
            Random random = new Random(seed);
            List<String> rows = new ArrayList<>();
            SourceDriver.Checkpoint checkpoint = null;
            for (boolean finished = false; !finished; ) {
                try (SourceDriver run = new SourceDriver(scan, 1 + random.nextInt(3), checkpoint)) {
                    int wanted = 1 + random.nextInt(20);
                    boolean busy = true;
                    while (busy && run.rows.size() < wanted) {
                        busy = run.step();
                    }
                    run.rows.forEach(row -> rows.add(row.toString()));
                    finished = run.isFinished();
                    checkpoint = run.checkpoint();
                }
                for (byte[] split : checkpoint.splits()) {
                    withinSplits += ScanSource.SPLITS.deserialize(1, split).nextRow() > 0 ? 1 : 0;
                }
            }
            assertThat(rows).as("seed %d", seed).containsExactlyInAnyOrderElementsOf(expected);
        }
        assertThat(withinSplits).isGreaterThan(10);
    }

    @Test
    void aChunkWithTooManyGroupsIsCutIntoSplits() throws Exception {
        Path store = stores.resolve("wide.zarr");
        Scan plane = sums(Stores.scan(store, "y BIGINT, x BIGINT, v TINYINT"), 0, 1);
        RoundSplits splits =
                new Discovery(plane, ReadMetrics.in(new UnregisteredMetricsGroup()))
                        .after(null)
                        .orElseThrow();
        long groups = 0;
        for (long i = 0; i < splits.count(); i++) {
            List<Ranges> box = splits.split(i, Long.MAX_VALUE).box();
            long inSplit = Ranges.volume(box) / 3;
            assertThat(inSplit * plane.grouping().accumulated().size()).isLessThan(1 << 22);
            groups += inSplit;
        }
        assertThat(groups).isEqualTo(1500 * 1500);

        List<List<Object>> rows =
                SourceDriver.of(sums(Stores.scan(store, "n BIGINT, `long` INT"), 0)).rows;
        assertThat(rows)
                .hasSize(70_000)
                .allMatch(
                        row ->
                                row.subList(1, 3)
                                        .equals(List.of(3L, 3 * ((long) row.get(0) + 70_000))));
        assertThat(rows.stream().map(row -> row.get(0)).distinct().count()).isEqualTo(70_000);
    }
}

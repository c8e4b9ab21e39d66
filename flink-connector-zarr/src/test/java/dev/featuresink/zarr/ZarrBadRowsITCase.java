package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.testing.KeptRows;
import dev.featuresink.common.testing.Python;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Rows that a store can't take are skipped from SQL, in both layouts. */
class ZarrBadRowsITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(2)
                            .build());

    @TempDir private Path store;

    private TableEnvironment declare(String columns, String options) {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        tables.executeSql(
                "CREATE TABLE t (%s) WITH ('connector' = 'zarr', 'path' = '%s', %s)"
                        .formatted(columns, store, options));
        return tables;
    }

    private Stream<String> kept() throws IOException {
        return KeptRows.in(store.resolve("_flink/bad-rows")).stream()
                .map(line -> line.get("row").toString());
    }

    @Test
    void tableKeepsNothingOfAVectorOfTheWrongLength() throws Exception {
        declare(
                        "name STRING, v ARRAY<FLOAT>",
                        "'fields.v.dimension' = '2', 'sink.on-bad-row' = 'skip', 'sink.parallelism'"
                                + " = '1'")
                .executeSql(
                        "INSERT INTO t SELECT name, CASE WHEN name LIKE 'bad%' THEN ARRAY[1] ELSE"
                            + " ARRAY[1, 2] END FROM (VALUES ('a'), ('bad1'), ('b'), ('bad2')) AS"
                            + " s(name)")
                .await();
        assertThat(
                        Python.runWithZarr(
                                        "import sys, xarray; s = xarray.open_zarr(sys.argv[1]);"
                                                + " print(s['name'].values.tolist(),"
                                                + " s.v.values.tolist())",
                                        store.toString())
                                .strip())
                .isEqualTo("['a', 'b'] [[1.0, 2.0], [1.0, 2.0]]");
        assertThat(kept())
                .containsExactly(
                        "{\"name\":\"bad1\",\"v\":[1.0]}", "{\"name\":\"bad2\",\"v\":[1.0]}");
    }

    @Test
    void gridNamesTheCellOfABadRowOrSkipsIt() throws Exception {
        TableEnvironment tables =
                declare(
                        "ts TIMESTAMP(0), x INT, n INT",
                        "'layout' = 'grid', 'grid.dimensions' = 'ts,x', 'grid.x.values' = '1,2'");
        String insert =
                "INSERT INTO t %s SELECT TIMESTAMP '2026-01-01 00:00:00', x, x FROM (VALUES (1),"
                        + " (2), (3)) AS s(x)";
        assertThatThrownBy(() -> tables.executeSql(insert.formatted("")).await())
                .hasStackTraceContaining("The row's key is ts = \"2026-01-01T00:00\", x = 3.")
                .hasStackTraceContaining("'sink.on-bad-row'");

        tables.executeSql(insert.formatted("/*+ OPTIONS('sink.on-bad-row' = 'skip') */")).await();

        assertThat(Place.onDisk(store).read("n")).containsExactly("1", "2");
        assertThat(kept()).containsExactly("{\"ts\":\"2026-01-01T00:00\",\"x\":3,\"n\":3}");
    }
}

package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Manual;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import dev.featuresink.examples.sql.SqlRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the wide table's scripts as its Maven profile does, and checks the table against the CSV
 * with pandas.
 */
class WideTableExampleITCase {
    private static final String FLIGHTS = "examples/data/flights-2001-01-01-to-02.csv";

    @Test
    void everyColumnEqualsWhatPandasComputes(@TempDir Path directory) throws Exception {
        OutsidePrograms.installed("pandas/bin/python");
        Files.createDirectories(directory.resolve(FLIGHTS).getParent());
        Files.copy(Project.file(FLIGHTS), directory.resolve(FLIGHTS));
        String[] arguments =
                Pattern.compile("SqlRunner (examples/sql/wide-table[^<]*)")
                        .matcher(Files.readString(Project.file("examples/pom.xml")))
                        .results()
                        .flatMap(command -> Stream.of(command.group(1).split(" ")))
                        .map(
                                word ->
                                        word.equals("+")
                                                ? word
                                                : Project.file(word).toAbsolutePath().toString())
                        .toArray(String[]::new);

        String output =
                OutsidePrograms.outputOf(
                        Project.java(Project.CLASS_PATH, SqlRunner.class, arguments)
                                .directory(directory.toFile()));

        assertThat(Manual.snippets("examples.md", "text"))
                .contains(
                        output.substring(output.lastIndexOf("FROM airports"))
                                        .replaceFirst(".*\n", "")
                                + "\n");
        Python.runWithPandas(
                """
                import sys, lance, numpy as np, pandas as pd
                flights = pd.read_csv(sys.argv[1], parse_dates=["date"]).sort_values(["date", "delay"])
                parts = [flights.groupby("origin").distance.agg(shortest_route="min", longest_route="max")]
                for name, airport in [("outbound", "origin"), ("inbound", "destination")]:
                    parts.append(flights.groupby(airport).agg(
                        **{name: ("delay", "size"), name + "_at": ("date", "last"), name + "_delay": ("delay", "last")}))
                expected = pd.concat(parts, axis=1).sort_index().rename_axis("code")

                rows = lance.dataset(sys.argv[2]).to_table().to_pandas().set_index("code").sort_index()
                pd.testing.assert_frame_equal(rows.drop(columns="reach").astype(expected.dtypes), expected, check_index_type=False)
                routes = expected[["shortest_route", "longest_route"]].dropna()
                assert list(rows.reach.dropna().index) == list(routes.index)
                np.testing.assert_allclose(np.stack(rows.reach.dropna()), np.log(routes), rtol=1e-6)
                """,
                directory.resolve(FLIGHTS).toString(),
                directory.resolve("target/wide/airports.lance").toString());
    }
}

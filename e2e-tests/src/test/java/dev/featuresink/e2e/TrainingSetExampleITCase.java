package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Manual;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import dev.featuresink.examples.sql.SqlRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the training set's scripts, and checks their tables against the CSV with pandas. */
class TrainingSetExampleITCase {
    private static final String FLIGHTS = "examples/data/flights-2001-01-01-to-02.csv";
    private static final String PAGE = "examples.md";

    @TempDir static Path directory;
    private static String output;

    @BeforeAll
    static void runTheExample() throws Exception {
        OutsidePrograms.installed("pandas/bin/python");
        Files.createDirectories(directory.resolve(FLIGHTS).getParent());
        Files.copy(Project.file(FLIGHTS), directory.resolve(FLIGHTS));
        output =
                OutsidePrograms.outputOf(
                        Project.java(
                                        Project.CLASS_PATH,
                                        SqlRunner.class,
                                        script("training-set.sql"),
                                        script("training-set-batch.sql"))
                                .directory(directory.toFile()));
    }

    private static String script(String name) {
        return Project.file("examples/sql/" + name).toAbsolutePath().toString();
    }

    private static String python(String script, String argument) throws Exception {
        return Python.runWithPandas(
                "import os, sys\nos.chdir(sys.argv[1])\n" + script, directory.toString(), argument);
    }

    @ParameterizedTest
    @ValueSource(strings = {"training_set", "training_set_batch"})
    void equalsMergeAsofOnTheCsv(String table) throws Exception {
        python(
                """
                import glob, lance, pandas as pd
                [csv] = glob.glob("examples/data/*.csv")
                flights = pd.read_csv(csv, parse_dates=["date"]).rename(columns={"date": "departure"})
                known_at = (flights.departure.dt.floor("h") + pd.Timedelta(hours=1)).rename("known_at")
                hours = flights.groupby([known_at, "origin"]).delay.agg(departures="size", mean_delay="mean").reset_index()
                expected = pd.merge_asof(
                    flights.drop(columns="distance").sort_values("departure"), hours,
                    left_on="departure", right_on="known_at", by="origin")
                # The input has both edges: flights without features, and flights just as an hour ends.
                assert expected.known_at.isna().any() and (expected.known_at == expected.departure).any()

                rows = lance.dataset(f"target/training/{sys.argv[2]}.lance", version="v1").to_table().to_pandas()
                ordered = lambda frame: frame.sort_values(["departure", "origin", "destination", "delay"], ignore_index=True)
                pd.testing.assert_frame_equal(
                    ordered(rows.astype(expected.dtypes)), ordered(expected), check_like=True, rtol=1e-12)
                """,
                table);
    }

    @Test
    void theTagKeepsTheOverlappingFilesOfThreeWriters() throws Exception {
        python(
                """
                import lance
                tagged = lance.dataset(sys.argv[2], version="v1")
                times = [fragment.to_table().to_pandas().known_at for fragment in tagged.get_fragments()]
                assert len(times) == 3 and max(t.min() for t in times) < min(t.max() for t in times)
                assert lance.dataset(sys.argv[2]).count_rows() < tagged.count_rows() == 4590
                """,
                "target/training/airport_hours.lance");
    }

    @Test
    void theManualShowsTheRealOutput() throws Exception {
        String loaded = python(Manual.snippets(PAGE, "python").get(0), "");
        String printed = output.substring(output.indexOf("+--"));
        assertThat(Manual.snippets(PAGE, "text")).contains(printed + "\n", loaded + "\n");
    }
}

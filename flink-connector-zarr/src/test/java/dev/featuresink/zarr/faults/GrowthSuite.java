package dev.featuresink.zarr.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.ElementType;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.format.GroupMetadata;
import dev.featuresink.zarr.staging.StoredArray;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Crashes a commit that changes a store's arrays before each of its writes in turn. A new run then
 * opens its writers on what the crash has left, repeats the commit and goes on.
 */
abstract class GrowthSuite {
    private static final String WRITES = "(move|put|delete)\\w* .*|stage .*done";
    private static final String TABLE = "id BIGINT NOT NULL";
    private static final String GRID = "`day` DATE, y INT, station STRING, n INT";

    /** A new, empty place. */
    abstract Place newPlace(String name) throws Exception;

    /** Runs Python's assertions on each store {@code ds} whose name begins with the prefix. */
    abstract void checkWithXarray(String prefix, String assertions) throws Exception;

    private interface Scenario {
        void run(Place place, Crash crash) throws Exception;
    }

    private static final class Crash {
        private int writesLeft;
        private boolean happened;

        Crash(int writes) {
            writesLeft = writes;
        }

        /** Commits the job's rows, and returns the run that has recovered from the crash. */
        DirectJob recover(DirectJob job, Place place, String columns) throws Exception {
            Committable pending = job.barrier();
            try (job) {
                job.commit(
                        pending,
                        call -> {
                            if (happened || (call.matches(WRITES) && writesLeft-- == 0)) {
                                happened = true;
                                throw new AssertionError("crash");
                            }
                        });
            } catch (AssertionError crash) {
                assertThat(crash).hasMessage("crash");
            }
            DirectJob next = new DirectJob(place, columns, 1, job);
            next.commit(pending);
            return next;
        }
    }

    private void crashAtEachWrite(String name, Scenario scenario) throws Exception {
        int writes = 0;
        Crash crash;
        do {
            Place place = newPlace(name + writes);
            crash = new Crash(writes++);
            scenario.run(place, crash);
            assertThat(place.files("_flink/staging")).isEmpty();
        } while (crash.happened);
        assertThat(writes).as("the crashes").isGreaterThan(8);
    }

    /** An array's integers or strings in C order, with "-" where its mask is set. */
    private static String read(Place place, String name) throws IOException {
        try (ObjectStore store = place.open()) {
            Elements values =
                    new StoredArray(GroupMetadata.readArray(store, "", name).orElseThrow())
                            .readAll(store);
            Optional<ArrayMetadata> mask = GroupMetadata.readArray(store, "", name + "_is_null");
            Elements masked =
                    mask.isPresent()
                            ? new StoredArray(mask.get()).readAll(store)
                            : Elements.allocate(ElementType.BOOL, values.count());
            return IntStream.range(0, values.count())
                    .mapToObj(
                            i ->
                                    masked.getLong(i) == 1
                                            ? "-"
                                            : values.type().isText()
                                                    ? new String(
                                                            values.getBytes(i),
                                                            StandardCharsets.UTF_8)
                                                    : Long.toString(values.getLong(i)))
                    .collect(Collectors.joining(" "));
        }
    }

    @Test
    void tableGetsColumns() throws Exception {
        String wider = TABLE + ", a INT, v ARRAY<FLOAT>, seen TIMESTAMP(3)";
        crashAtEachWrite(
                "columns",
                (blank, crash) -> {
                    Place place = blank.with("chunk.row=2", "shard.row=4");
                    DirectJob old = new DirectJob(place, TABLE, 1, null);
                    try (old) {
                        old.write(0L).write(1L).write(2L).write(3L).write(4L).checkpoint();
                    }
                    Place adding =
                            place.with("sink.schema-evolution=add-columns", "fields.v.dimension=2");
                    DirectJob job =
                            new DirectJob(adding, wider, 1, old)
                                    .write(
                                            5L,
                                            50,
                                            new float[] {1, 2},
                                            LocalDateTime.of(2020, 1, 1, 0, 0));
                    try (DirectJob next = crash.recover(job, adding, wider)) {
                        next.write(6L, null, null, null).write(7L, 70, null, null).finish();
                    }
                    assertThat(read(place, "id")).isEqualTo("0 1 2 3 4 5 6 7");
                    assertThat(read(place, "a")).isEqualTo("- - - - - 50 - 70");
                });
        checkWithXarray(
                "columns",
                """
                same(ds.id, range(8)), same(ds.a.where(~ds.a_is_null), [nan] * 5 + [50, nan, 70])
                same(ds.v[5], [1, 2]), same(ds.seen.notnull(), ds.id == 5), same(ds.v.count(), 2)
                """);
    }

    @Test
    void gridWithUnsealedRowsGetsAColumnAndCoordinates() throws Exception {
        String wider = GRID + ", m INT";
        crashAtEachWrite(
                "stations",
                (blank, crash) -> {
                    Place place =
                            blank.with(
                                    "layout=grid",
                                    "grid.dimensions=day,y,station",
                                    "grid.y.values=0,1",
                                    "grid.station.values=a,b",
                                    "chunk.day=2",
                                    "chunk.station=3");
                    DirectJob old = new DirectJob(place, GRID, 1, null);
                    try (old) {
                        old.write(day(0), 1, "a", 1)
                                .write(day(1), 0, "b", 2)
                                .write(day(2), 1, "b", 3);
                        old.write(day(3), 1, "a", 4).watermark(2 * 86_400_000L + 1).checkpoint();
                    }
                    Place adding =
                            place.with(
                                    "sink.schema-evolution=add-columns",
                                    "grid.station.values=a,b,c,d");
                    DirectJob job =
                            new DirectJob(adding, wider, 1, old).write(day(3), 0, "d", 5, 50);
                    try (DirectJob next = crash.recover(job, adding, wider)) {
                        next.write(day(4), 1, "c", 6, 60).finish();
                    }
                    assertThat(read(place, "station")).isEqualTo("a b c d");
                    assertThat(read(place, "n").replace(" ", ""))
                            .isEqualTo(
                                    "----1---" + "-2------" + "-----3--" + "---54---" + "------6-");
                    assertThat(read(place, "m").replace(" ", ""))
                            .isEqualTo("-".repeat(27) + "50" + "-".repeat(10) + "60-");
                });
        checkWithXarray(
                "stations",
                """
                cells = lambda name: {(day.day, y, station): value for (day, y, station), value in ds[name].where(~ds[name + "_is_null"]).to_series().dropna().items()}
                assert cells("n") == {(1, 1, "a"): 1, (2, 0, "b"): 2, (3, 1, "b"): 3, (4, 1, "a"): 4, (4, 0, "d"): 5, (5, 1, "c"): 6}
                assert cells("m") == {(4, 0, "d"): 50, (5, 1, "c"): 60}
                """);
    }

    @Test
    void overwriteTurnsAGridIntoATable() throws Exception {
        String columns = "n BIGINT NOT NULL, station STRING NOT NULL";
        crashAtEachWrite(
                "afresh",
                (place, crash) -> {
                    try (DirectJob old =
                            new DirectJob(
                                    place.with(
                                            "layout=grid",
                                            "grid.dimensions=day,y,station",
                                            "grid.y.values=0",
                                            "grid.station.values=a,b"),
                                    GRID)) {
                        old.write(day(0), 0, "a", 1).finish();
                    }
                    Place overwriting = place.with("write.mode=overwrite", "chunk.row=2");
                    DirectJob job = new DirectJob(overwriting, columns, 1, null).write(7L, "x");
                    try (DirectJob next = crash.recover(job, overwriting, columns)) {
                        next.write(8L, "y").finish();
                    }
                    assertThat(read(place, "n")).isEqualTo("7 8");
                    assertThat(read(place, "station")).isEqualTo("x y");
                    try (ObjectStore store = place.open()) {
                        assertThat(store.listDirectories(""))
                                .containsExactlyInAnyOrder("_flink", "n", "station");
                    }
                    // This overwrite uses the grid's keys again, where 'n/c/0' was a directory.
                    try (DirectJob again = new DirectJob(overwriting, columns)) {
                        again.write(9L, "z").finish();
                    }
                });
        checkWithXarray(
                "afresh",
                "assert ds.to_dataframe().to_dict('list') == {'n': [9], 'station': ['z']}");
    }

    private static LocalDate day(int number) {
        return LocalDate.ofEpochDay(number);
    }
}

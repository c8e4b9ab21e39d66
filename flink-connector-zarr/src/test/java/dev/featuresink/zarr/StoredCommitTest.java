package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.EventTime;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Finishes what an earlier release left: a store whose last plan has not run, and a committable
 * with its staged files. To add a fixture, run with {@code -Dfixture.write=<new directory>}.
 */
class StoredCommitTest {
    private static final String COLUMNS =
            "`day` DATE NOT NULL, n INT NOT NULL, name STRING NOT NULL";
    private static final VersionedJson<Committable> PENDING =
            new VersionedJson<>(
                    "pending",
                    2,
                    Committable.class,
                    List.of(
                            json ->
                                    json.putObject("eventTime")
                                            .put("previous", EventTime.NONE)
                                            .put("reached", EventTime.NONE)));

    private static Place place(Path directory, String layout) {
        Place place = Place.onDisk(directory.resolve(layout + ".zarr"));
        return layout.equals("table")
                ? place.with("chunk.row=2")
                : place.with(
                        "layout=grid", "grid.dimensions=day,n", "grid.n.values=0,1", "chunk.day=2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"table", "grid"})
    void storedLogAndStagedFilesAreCommittedWhole(String layout, @TempDir Path directory)
            throws Exception {
        Path fixture =
                Path.of(
                        System.getProperty("project.root"),
                        "flink-connector-zarr/src/test/resources/stored/v1");
        String target = System.getProperty("fixture.write");
        if (target != null) {
            fixture = Path.of(target);
            write(fixture, layout);
        }
        org.apache.commons.io.FileUtils.copyDirectory(fixture.toFile(), directory.toFile());
        Place place = place(directory, layout);
        assertThat(place.read("name")).isEmpty();

        try (DirectJob job = new DirectJob(place, COLUMNS)) {
            job.commit(
                    PENDING.decode(
                            Files.readAllBytes(directory.resolve(layout + ".json")),
                            "The fixture"));
        }

        assertThat(place.read("name")).containsExactlyInAnyOrder("a", "b", "c", "d", "e", "f");
        assertThat(place.files("_flink/staging")).isEmpty();
    }

    @Test
    void storedLayoutOfVersion2StartsAfresh() throws IOException {
        ArrayLayout layout =
                ArrayLayout.decode(
                        Files.readString(
                                Path.of(
                                        System.getProperty("project.root"),
                                        "flink-connector-zarr/src/test/resources/stored/zarr-layout-v2.json")));

        assertThat(layout.afresh()).isTrue();
        assertThat(layout.arrays()).containsOnlyKeys("day", "n", "name");
    }

    private static void write(Path directory, String layout) throws Exception {
        try (DirectJob job = new DirectJob(place(directory, layout), COLUMNS, 1, null)) {
            List<Committable> chain = new ArrayList<>();
            for (int id = 0; id < 6; id++) {
                job.write(LocalDate.ofEpochDay(id / 2), id % 2, Character.toString('a' + id));
                if (id % 3 == 2) {
                    chain.add(job.watermark(1).barrier(id == 5).orElseThrow());
                }
            }
            assertThatThrownBy(
                            () ->
                                    job.commit(
                                            chain.get(0),
                                            call -> assertThat(call).doesNotStartWith("move")))
                    .isInstanceOf(AssertionError.class);
            Files.write(directory.resolve(layout + ".json"), PENDING.encode(chain.get(1)));
        }
    }
}

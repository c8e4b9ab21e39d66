package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.zarr.commit.CommitRules;
import dev.featuresink.zarr.sink.ArrayOptions;
import dev.featuresink.zarr.sink.Compression;
import dev.featuresink.zarr.sink.GridOptions;
import dev.featuresink.zarr.sink.ZarrFormat;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ZarrSinkBuilderTest {
    @TempDir private Path directory;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    a DECIMAL(9, 2)           | layout=table                                             | no faithful form
                    a BYTES                   | layout=table                                             | no faithful form
                    a ARRAY<STRING>           | fields.a.dimension=2                                     | no faithful form
                    a ARRAY<FLOAT>            | layout=table                                             | fields.a.dimension
                    a INT, a_is_null INT      | layout=table                                             | twice
                    `../a` INT                | layout=table                                             | Rename it
                    speed INT                 | fields.sped.units=m                                      | Did you mean 'speed'
                    a INT                     | chunk.rows=5                                             | Did you mean 'row'
                    a INT                     | fields.a.attributes={"scale_factor":2}                   | how readers decode
                    a INT                     | compression=blosc;compression.level=10                   | goes up to 9
                    a INT                     | grid.on-late=drop                                        | no effect
                    a INT                     | path=gs://bucket/a                                       | file systems and S3
                    a BIGINT                  | chunk.row=1000000;write.buffer-size=1 mb                 | write.buffer-size
                    t DATE, x INT, v INT      | layout=grid                                              | grid.dimensions
                    t DATE, x INT, v INT      | layout=grid;grid.dimensions=t,x                          | grid.x.values
                    t DATE, x INT, v INT      | layout=grid;grid.dimensions=x,t                          | first must be a date
                    t DATE, x INT, v INT      | layout=grid;grid.dimensions=t,x;grid.x.values=1,1        | are equal
                    t DATE, x INT, v INT      | layout=grid;grid.dimensions=t,x;grid.x.values=1.5        | is not a INT
                    t DATE, x INT, v INT      | layout=grid;grid.dimensions=t,x;grid.x.range=0,5,2       | whole number of steps
                    """)
    void badSettingIsRefusedWithItsRemedy(String columns, String options, String message) {
        assertThatThrownBy(
                        () ->
                                ZarrSink.builder()
                                        .setSchema(Formats.schema(columns))
                                        .setOptions(
                                                Place.onDisk(directory)
                                                        .with(options.split(";"))
                                                        .options())
                                        .build())
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "chunk.row=3",
                "compression=blosc",
                "compression.level=2",
                "fields.v.dimension=3",
                "fields.v.units=m"
            })
    void optionThatContradictsTheStoreIsRefused(String option) throws Exception {
        try (DirectJob job =
                new DirectJob(
                        Place.onDisk(directory).with("fields.v.dimension=2"), "v ARRAY<DOUBLE>")) {
            job.finish();
            assertThatThrownBy(() -> job.write((Object) new double[3]))
                    .hasMessageContaining("vectors of 2, but a row has 3");
        }

        assertThatThrownBy(
                        Formats.of(
                                        "v ARRAY<DOUBLE>",
                                        Place.onDisk(directory).with(option).options())
                                ::check)
                .hasMessageContainingAll(option.split("=")[0], "keeps what a store has");
    }

    public record Reading(LocalDate day, double lat, String station, float t) {}

    @Test
    void settersMeanWhatTheirOptionsDo() {
        ZarrSinkBuilder<Reading> builder =
                ZarrSink.builder(Reading.class)
                        .setPath(directory.toString())
                        .setGrid("day", "lat", "station")
                        .setCoordinateRange("lat", 0, 0.2, 0.1)
                        .setCoordinates("station", List.of("a,b"))
                        .setSealDelay(Duration.ofHours(1))
                        .dropLateRows()
                        .dropDuplicateRows()
                        .dropOffGridRows()
                        .setTakeOver(true)
                        .addColumnsAndCoordinates()
                        .setChunkLength("day", 7)
                        .setShardLength("day", 14)
                        .setCompression("blosc")
                        .setCompressionLevel(3)
                        .setUnits("t", "K")
                        .setAttributes("t", Map.of("valid_min", 0))
                        .setRootAttribute("title", "x");

        assertThat(builder.build()).isNotNull();
        ZarrFormat format = builder.format();
        assertThat(format.rules()).isEqualTo(new CommitRules(true, true, true, true, 256 << 20));
        assertThat(format.request().grid())
                .isEqualTo(
                        new GridOptions(
                                List.of("day", "lat", "station"),
                                Map.of(
                                        "lat",
                                        List.of("0.0", "0.1", "0.2"),
                                        "station",
                                        List.of("a,b")),
                                Duration.ofHours(1),
                                true));
        assertThat(format.request().options())
                .isEqualTo(
                        new ArrayOptions(
                                Map.of(),
                                Map.of("day", 7),
                                Map.of("day", 14),
                                Compression.BLOSC,
                                3,
                                Map.of("t", "K"),
                                Map.of("t", "{\"valid_min\":0}"),
                                Map.of("title", "x")));
    }
}

package dev.featuresink.common.serde;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VersionedJsonTest {
    /** Version 1 had only a file. Version 2 added an offset, which version 3 renamed. */
    record Position(String file, long nextRow) {}

    private static final VersionedJson<Position> JSON =
            new VersionedJson<>(
                    "position",
                    3,
                    Position.class,
                    List.of(
                            json -> json.put("offset", 0),
                            json -> {
                                json.set("nextRow", json.required("offset"));
                                json.remove("offset");
                            }));

    private static String stored(String versionAndComponents) {
        return "{\"format\":\"position\",\"formatVersion\":" + versionAndComponents + "}";
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    1 | "file":"a"             | 0
                    2 | "file":"a","offset":7  | 7
                    3 | "file":"a","nextRow":9 | 9
                    """)
    void everyVersionGoesThroughTheStepsAfterIt(int version, String components, long nextRow)
            throws Exception {
        String text = stored(version + "," + components);
        JsonSerializer<Position> shipped = InstantiationUtil.clone(new JsonSerializer<>(JSON));

        assertThat(JSON.decode(text, "The file")).isEqualTo(new Position("a", nextRow));
        assertThat(shipped.deserialize(version, text.getBytes(StandardCharsets.UTF_8)))
                .isEqualTo(new Position("a", nextRow));
    }

    @Test
    void valuesAreWrittenInTheCurrentVersion() {
        assertThat(JSON.encodeText(new Position("a", 9)))
                .isEqualTo(stored("3,\"file\":\"a\",\"nextRow\":9"));
        assertThat(new JsonSerializer<>(JSON).getVersion()).isEqualTo(3);
    }

    @Test
    void newerVersionIsRefusedWithTheRemedy() {
        assertThatThrownBy(() -> JSON.decode(stored("4,\"file\":\"a\",\"nextRow\":9"), "The file"))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll("The file", "version 4", "Upgrade the connector");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0,\"file\":\"a\"",
                "null,\"file\":\"a\"",
                "1.5,\"file\":\"a\"",
                "1",
                "2,\"file\":\"a\"",
                "3,\"file\":\"a\",\"offset\":7"
            })
    void jsonThatDoesNotFitItsVersionIsReportedAsDamaged(String versionAndComponents) {
        assertThatThrownBy(() -> JSON.decode(stored(versionAndComponents), "The file"))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContaining("The file is not a readable position");
    }

    @Test
    void versionCannotBeRaisedWithoutAStep() {
        assertThatThrownBy(() -> new VersionedJson<>("position", 2, Position.class))
                .hasMessageContaining("needs an upgrade step");
    }
}

package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A Java string is encoded directly, and Flink's bytes are checked and copied. */
class TextTest {
    @TempDir private Path directory;

    private static final String COLUMNS = "a STRING NOT NULL";

    @Test
    void bothFormsOfAStringAreStoredAlike() throws Exception {
        List<String> expected = new ArrayList<>();
        Place place = Place.onDisk(directory);
        try (DirectJob job = new DirectJob(place, COLUMNS, 1, null)) {
            for (String text : List.of("", "plain", "Zürich 東京 🛫", "half \uD83D a pair")) {
                byte[] byFlink = StringData.fromString(text).toBytes();
                job.writeRow(GenericRowData.of(StringData.fromString(text)));
                job.writeRow(GenericRowData.of(StringData.fromBytes(byFlink)));
                expected.addAll(
                        Collections.nCopies(2, new String(byFlink, StandardCharsets.UTF_8)));
            }
            job.finish();
        }
        assertThat(place.read("a")).isEqualTo(expected);
    }

    @Test
    void bytesThatAreNoTextAreRefused() throws Exception {
        try (DirectJob job = new DirectJob(Place.onDisk(directory), COLUMNS)) {
            RowData row = GenericRowData.of(StringData.fromBytes(new byte[] {'a', -1}));
            assertThatThrownBy(() -> job.writeRow(row))
                    .hasMessageContainingAll("'a'", "not valid UTF-8");
        }
    }
}

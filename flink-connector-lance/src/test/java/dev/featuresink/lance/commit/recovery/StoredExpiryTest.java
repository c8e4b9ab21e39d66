package dev.featuresink.lance.commit.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What expiry and the procedures store in a table, in version 1, is still understood. */
class StoredExpiryTest {
    @Test
    void anAnnouncementOfVersionOneIsRead() throws IOException {
        try (InputStream stored =
                getClass().getResourceAsStream("/stored/expired-versions-v1.json")) {
            assertThat(ExpiredVersions.JSON.decode(stored.readAllBytes(), "The fixture"))
                    .isEqualTo(new ExpiredVersions(1, 7, 9, "2026-12-25T21:00:00.123456789Z"));
        }
    }

    @Test
    void aPinOfVersionOneHoldsForADay(@TempDir Path directory) throws IOException {
        Path pins = Files.createDirectories(directory.resolve("_flink/pins"));
        Files.createFile(pins.resolve("7-0123456789abcdef.pin1"));
        Path old = Files.createFile(pins.resolve("3-0123456789abcdef.pin1"));
        Files.setLastModifiedTime(old, FileTime.from(Instant.now().minus(Duration.ofHours(25))));

        try (LanceTable table = TableLoader.of(DirectJob.at(directory)).load()) {
            assertThat(VersionPin.pinnedVersions(table)).containsExactly(7L);
        }
        assertThat(old).doesNotExist();
    }
}

package dev.featuresink.lance.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LatestOnDiskTest {
    @TempDir private Path table;

    @ParameterizedTest
    @EnumSource
    void aNewVersionIsSeenWithinOneTickAndBeyondAGap(ManifestFiles.Naming naming) throws Exception {
        TableLocation location = DirectJob.at(table);
        try (ObjectStore store = location.openStore()) {
            LatestOnDisk latest = new LatestOnDisk(table, new ManifestFiles(location, store));
            assertThat(latest.version()).isEmpty();
            Path directory = Files.createDirectory(table.resolve("_versions"));
            FileTime tick = FileTime.fromMillis(1_000_001);
            for (long version = 9; version <= 11; version++) {
                Files.createFile(table.resolve(naming.keyOf(version)));
                Files.setLastModifiedTime(directory, tick);
                assertThat(latest.version()).hasValue(version);
            }
            Files.createFile(table.resolve(naming.keyOf(100)));

            assertThat(latest.version()).hasValue(100);
        }
    }
}

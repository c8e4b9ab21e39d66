package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.format.SideFiles;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A savepoint may hold a pending file with blobs, which notes the sizes of its side files. */
class StoredSideFilesTest {
    @Test
    void sizesOfFormatVersion1AreStillChecked(@TempDir Path root) throws Exception {
        FileUtils.copyDirectory(
                Path.of(getClass().getResource("/stored/side-files-v1").toURI()).toFile(),
                root.toFile());
        try (LanceTable table = TableLoader.of(DirectJob.at(root)).load()) {
            Set<String> pending = table.dataFiles().list("flink-");
            assertThat(pending).hasSize(1);
            assertThat(table.dataFiles().lackingSideFiles(pending)).isEmpty();

            Files.writeString(
                    root.resolve(SideFiles.keyOf("data/" + pending.iterator().next(), 1)), "cut");

            assertThat(table.dataFiles().lackingSideFiles(pending)).hasSize(1);
        }
    }
}

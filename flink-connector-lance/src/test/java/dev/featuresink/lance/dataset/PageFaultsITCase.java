package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Pins the faults that {@link PagePlan} and {@link FlatPages} work around. Once all of these fail,
 * they can go.
 */
@Tag("cluster")
class PageFaultsITCase {
    @ParameterizedTest
    @EnumSource
    void lanceAloneStillGetsItWrong(SparseList list, @TempDir Path directory) throws Exception {
        Process jvm =
                new ProcessBuilder(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                                "-XX:TieredStopAtLevel=1",
                                "-Djava.io.tmpdir=" + directory,
                                "-cp",
                                System.getProperty("java.class.path"),
                                UnguardedWriter.class.getName(),
                                list.name(),
                                directory.toString())
                        .redirectErrorStream(true)
                        .start();

        assertThat(new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                .containsAnyOf(
                        "The rows are wrong.", "panicked", "Error decoding batch", "too large");
    }
}

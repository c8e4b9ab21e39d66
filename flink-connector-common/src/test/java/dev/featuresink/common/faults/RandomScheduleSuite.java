package dev.featuresink.common.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Random schedules of faults against the real format. {@code -Dschedules} and {@code -Dseed} choose
 * them.
 */
public abstract class RandomScheduleSuite {
    /** A table that does not exist yet. */
    protected abstract TestTable newTable(Path directory) throws Exception;

    @Test
    void noScheduleLosesOrDoublesARowOrStopsWithoutCause(@TempDir Path root) throws Exception {
        long first = Long.getLong("seed", 0);
        int count = Integer.getInteger("schedules", 100);
        Map<String, Integer> tally = new TreeMap<>();
        for (long seed = first; seed < first + count; seed++) {
            Path directory = Files.createDirectory(root.resolve(Long.toString(seed)));
            TestTable table = newTable(directory);
            try (Scene scene = new Scene(table)) {
                run(new Schedule(seed, table, scene, tally), seed);
            }
            FileUtils.deleteDirectory(directory.toFile());
        }
        System.out.println(count + " schedules: " + tally);
        if (count >= 100) {
            assertThat(tally)
                    .containsKeys(
                            "batch job",
                            "stalled committer wakes",
                            "stop after a fork",
                            "crash at " + Step.BEFORE_RECEIPT);
        }
    }

    private static void run(Schedule schedule, long seed) {
        try {
            schedule.run();
        } catch (Exception | AssertionError e) {
            throw new AssertionError(
                    "-Dseed=%d -Dschedules=1 fails after %s".formatted(seed, schedule.trace()), e);
        }
    }
}

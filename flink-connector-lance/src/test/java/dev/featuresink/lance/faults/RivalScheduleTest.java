package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.format.MergeRules;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Random schedules of several jobs on one table, with expiry, rollbacks, tags, compactions and
 * index builds as rivals. {@code -Dschedules} and {@code -Dseed} choose them.
 */
class RivalScheduleTest {
    @Test
    void everyVersionStaysWholeAndNoJobStopsWithoutCause(@TempDir Path root) throws Exception {
        int count = Integer.getInteger("schedules", 100);
        Map<String, Integer> tally = run(null, count, root);
        if (count >= 100) {
            assertThat(tally)
                    .containsKeys(
                            "expired",
                            "compacted",
                            "tagged",
                            "rolled back",
                            "came too late",
                            "delivered again");
        }
    }

    @ParameterizedTest
    @EnumSource
    void jobsThatMergeIntoTheSameKeysLoseNoChangeAndRepeatNone(
            MergeRules.Engine engine, @TempDir Path root) throws Exception {
        int count = (Integer.getInteger("schedules", 100) + 9) / 10;
        Map<String, Integer> tally = run(engine, count, root);
        if (count >= 10) {
            assertThat(tally).containsKeys("backfilled", "delivered again");
        }
    }

    private static Map<String, Integer> run(MergeRules.Engine engine, int count, Path root)
            throws Exception {
        long first = Long.getLong("seed", 0);
        Map<String, Integer> tally = new TreeMap<>();
        List<Long> failedSeeds = new ArrayList<>();
        for (long seed = first; seed < first + count; seed++) {
            Path directory = Files.createDirectory(root.resolve(Long.toString(seed)));
            RivalSchedule schedule = new RivalSchedule(seed, engine, directory, tally);
            try {
                schedule.run();
            } catch (Exception | AssertionError e) {
                // A long run goes on, so that it shows all its failures.
                System.out.printf(
                        "-Dseed=%d -Dschedules=1 fails after%n%s%n",
                        seed, String.join("\n", schedule.trace()));
                e.printStackTrace(System.out);
                failedSeeds.add(seed);
            }
            FileUtils.deleteDirectory(directory.toFile());
        }
        System.out.println(count + " schedules with rivals: " + tally);
        assertThat(failedSeeds).isEmpty();
        return tally;
    }
}

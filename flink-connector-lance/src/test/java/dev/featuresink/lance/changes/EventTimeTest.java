package dev.featuresink.lance.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The watermarks of a table whose writers' files overlap in time. {@link LaneRun} fails on a late
 * row.
 */
class EventTimeTest {
    private static final String COLUMNS = "t BIGINT";
    private static final int ROWS = 120_000;

    @TempDir private Path directory;

    private Path table() {
        return directory.resolve("t.lance");
    }

    /** One commit in which each writer has every so-manieth of the times. */
    private void write(long from, long to, int writers) throws Exception {
        try (DirectJob job = DirectJob.of(DirectJob.at(table()), COLUMNS)) {
            for (int writer = 0; writer < writers; writer++) {
                for (long time = from + writer; time < to; time += writers) {
                    job.put(time);
                }
                job.abortCheckpoint();
            }
            job.commit();
        }
    }

    private static void assertEachTimeOnce(List<LaneRun.Emitted> rows, long end) {
        assertThat(rows.stream().mapToLong(LaneRun.Emitted::timestamp).sorted().toArray())
                .isEqualTo(LongStream.range(0, end).toArray());
    }

    @ParameterizedTest
    @CsvSource({"2, 1, false", "3, 2, true", "1, 4, false", "3, 1, true"})
    void noRowIsLateAndTheWatermarkKeepsUp(int writers, int readers, boolean compacted)
            throws Exception {
        write(0, ROWS, writers);
        if (compacted) {
            assertThat(Sources.compact(table())).isEqualTo(writers);
        }
        try (LaneRun run =
                new LaneRun(
                        Sources.of(table()).setEventTime("t", Duration.ZERO).build(), readers)) {
            List<LaneRun.Emitted> rows = run.toEnd();

            assertEachTimeOnce(rows, ROWS);
            long held =
                    IntStream.range(0, ROWS)
                            .mapToLong(count -> count - Math.max(0, rows.get(count).watermark()))
                            .max()
                            .orElseThrow();
            // Several readers drift apart by chance here, as no backpressure keeps them together.
            if (readers == 1) {
                assertThat(held)
                        .as("the most rows that are ahead of the watermark")
                        .isLessThan(ROWS / 3);
            }
        }
    }

    @Test
    void olderRowsInALaterVersionHoldTheWatermarkBackThroughCrashesAndRescaling() throws Exception {
        write(30_000, 60_000, 2);
        write(0, 30_000, 3);
        Random random = new Random(1);
        try (LaneRun run =
                new LaneRun(
                        Sources.following(table(), "scan.version=1")
                                .setEventTime("t", Duration.ofMillis(10))
                                .build(),
                        3)) {
            int takenBack = 0;
            for (int rows = 5000; rows < 60_000; rows += 7000) {
                int wanted = rows;
                run.until(() -> run.emitted().size() >= wanted)
                        .checkpoint()
                        .until(() -> run.emitted().size() > wanted + 1000);
                takenBack += run.crash(1 + random.nextInt(4));
            }
            run.until(() -> run.watermark() == 59_999 - 10 - 1);

            assertThat(takenBack).isPositive();
            assertEachTimeOnce(run.emitted(), 60_000);
        }
    }

    @Test
    void readersWithoutRowsOrLanesDoNotHoldTheWatermarkBack() throws Exception {
        write(0, 10, 1);
        try (LaneRun run =
                new LaneRun(
                        Sources.following(table()).setEventTime("t", Duration.ZERO).build(), 4)) {
            run.until(() -> run.watermark() == 8).checkpoint().crash(6);
            run.until(() -> run.watermark() == 8);
            write(10, 20, 1);

            assertEachTimeOnce(run.until(() -> run.watermark() == 18).emitted(), 20);
        }
    }

    @Test
    void aTimeThatIsNullOrOfTheWrongTypeIsRefused() throws Exception {
        try (DirectJob job = DirectJob.of(DirectJob.at(table()), "t BIGINT, name STRING")) {
            job.put(null, "a").commit();
        }

        assertThatThrownBy(() -> Sources.of(table()).setEventTime("name", Duration.ZERO).build())
                .hasMessageContaining("can't be the event time");
        assertThatThrownBy(() -> Sources.of(table()).setEventTimeOfWriter("nmae").build())
                .hasMessageContaining("Did you mean 'name'");
        try (LaneRun run =
                new LaneRun(Sources.of(table()).setEventTime("t", Duration.ZERO).build(), 1)) {
            assertThatThrownBy(run::toEnd)
                    .hasStackTraceContaining("is the event time, but a row has null");
        }
    }
}

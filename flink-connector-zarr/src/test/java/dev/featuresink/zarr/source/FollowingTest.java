package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Follows the states of a store to which xarray appends. */
class FollowingTest {
    @TempDir private Path store;

    private Scan following(String mode) {
        return Stores.scan(
                store,
                "`time` TIMESTAMP(3), level DOUBLE, sharded DOUBLE",
                "continuous.discovery-interval",
                "1 s",
                "scan.startup.mode",
                mode);
    }

    private static List<List<Object>> rows(int firstStep, int endStep) {
        LocalDateTime start = LocalDateTime.parse("2024-01-01T00:00");
        return IntStream.range(4 * firstStep, 4 * endStep)
                .mapToObj(i -> List.<Object>of(start.plusHours(i / 4), (double) i, (double) i))
                .toList();
    }

    @Test
    void everyRowComesOnceWhateverTheRestores() throws Exception {
        for (int seed = 0; seed < 15; seed++) {
            Random random = new Random(seed);
            FileUtils.cleanDirectory(store.toFile());
            Stores.copy("growing-0", store);
            Scan scan = following("earliest");
            List<List<Object>> rows = new ArrayList<>();
            SourceDriver run = new SourceDriver(scan, 2, null);
            for (int stage = 1; stage <= 3; stage++) {
                for (int steps = random.nextInt(60); steps > 0; steps--) {
                    run.step();
                }
                Stores.copy("growing-" + stage, store);
                run.look();
                if (random.nextBoolean()) {
                    rows.addAll(run.rows);
                    run.close();
                    run = new SourceDriver(scan, 1 + random.nextInt(3), run.checkpoint());
                }
            }
            run.drain();
            run.look();
            run.drain();
            run.close();
            rows.addAll(run.rows);
            assertThat(run.isFinished()).isFalse();
            assertThat(rows).as("seed %d", seed).containsExactlyInAnyOrderElementsOf(rows(0, 16));
        }
    }

    @Test
    void latestLeavesOutWhatWasThereAndALimitEndsTheStream() throws Exception {
        Stores.copy("growing-0", store);
        try (SourceDriver run = new SourceDriver(following("latest").limitTo(4), 2, null)) {
            run.drain();
            assertThat(run.rows).isEmpty();
            Stores.copy("growing-1", store);
            run.look();
            run.drain();
            assertThat(run.rows).containsExactlyInAnyOrderElementsOf(rows(3, 4));
            assertThat(run.isFinished()).isTrue();
        }
    }

    @Test
    void standardMetricsCountRowsBytesAndWaitingSplits() throws Exception {
        Stores.copy("growing-0", store);
        try (SourceDriver run = new SourceDriver(following("earliest"), 1, null)) {
            long waiting = run.unassignedSplits();
            assertThat(waiting).isPositive();
            run.step();
            assertThat(run.unassignedSplits()).isEqualTo(waiting - 1);
            run.drain();
            assertThat(run.unassignedSplits()).isZero();
            assertThat(run.metric("numRecordsIn")).isEqualTo(12);
            assertThat(run.metric("numBytesIn"))
                    .isPositive()
                    .isEqualTo(run.metric("compressedBytesRead"));
        }
    }

    @Test
    void anAppendUnderWayIsNotRead() throws Exception {
        Stores.copy("growing-0", store);
        try (SourceDriver run = new SourceDriver(following("earliest"), 1, null)) {
            run.drain();
            Stores.copy("growing-1", store);
            Files.writeString(
                    store.resolve("zarr.json"), "{\"zarr_format\": 3, \"node_type\": \"group\"}");
            run.look();
            run.drain();
            assertThat(run.rows).hasSize(12);
            assertThatThrownBy(() -> following("earliest"))
                    .hasMessageContaining("can't be followed without consolidated metadata");
        }
    }

    @Test
    void aStoreThatShrinksOrIsReplacedStopsTheJob() throws Exception {
        Stores.copy("growing-2", store);
        try (SourceDriver run = new SourceDriver(following("earliest"), 1, null)) {
            run.drain();
            Stores.copy("growing-0", store);
            assertThatThrownBy(run::look)
                    .isInstanceOf(SuppressRestartsException.class)
                    .cause()
                    .hasMessageContaining("has shrunk from [11, 4] to [3, 4]");
            Stores.copy("stores/series.zarr", store);
            assertThatThrownBy(run::look)
                    .cause()
                    .hasMessageContaining("array 'level'")
                    .hasMessageContaining("was replaced");
        }
    }
}

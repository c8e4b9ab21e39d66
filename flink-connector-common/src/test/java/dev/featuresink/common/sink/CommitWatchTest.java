package dev.featuresink.common.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.clock.ManualClock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommitWatchTest {
    private final ManualClock clock = new ManualClock();
    private final Counter conflicts = new SimpleCounter();
    private final List<String> warnings = new ArrayList<>();

    private CommitWatch watch(long intervalMillis, long timeoutMillis) {
        return new CommitWatch(
                "s3://b/t",
                new CheckpointPace(intervalMillis, timeoutMillis),
                conflicts,
                warnings::add,
                clock);
    }

    private void commit(
            CommitWatch watch, long millis, int races, int errors, long files, long fragments) {
        watch.begin();
        clock.advanceTime(Duration.ofMillis(millis));
        IntStream.range(0, races).forEach(each -> watch.conflict());
        IntStream.range(0, errors).forEach(each -> watch.storageError());
        watch.end(files, fragments);
    }

    @ParameterizedTest
    @CsvSource({
        "1000, 60000, 799,",
        "1000, 60000, 800, interval",
        "600000, 60000, 29999,",
        "600000, 60000, 30000, timeout",
        "0, 0, 999999,"
    })
    void warnsNearTheIntervalOrTheTimeout(long interval, long timeout, long millis, String limit) {
        commit(watch(interval, timeout), millis, 0, 0, 1, 1);
        assertThat(warnings)
                .hasSize(limit == null ? 0 : 1)
                .allMatch(
                        warning ->
                                warning.contains("execution.checkpointing." + limit)
                                        && warning.contains("the first since"));
    }

    @ParameterizedTest
    @CsvSource({
        "1, 2, 1, 1, 2 storage errors",
        "3, 0, 1, 1, lost 3 races",
        "0, 0, 900, 900, 900 files",
        "0, 0, 1, 900, 900 fragments",
        "0, 0, 1, 1, slow to answer"
    })
    void namesTheLikelyCauseOnceInAWhile(
            int races, int errors, long files, long fragments, String cause) {
        CommitWatch watch = watch(1000, 60_000);
        commit(watch, 1, 0, 0, 1, 1);
        commit(watch, 2000, races, errors, files, fragments);
        commit(watch, 2000, races, errors, files, fragments);
        assertThat(warnings).singleElement().asString().contains("s3://b/t took 2000 ms", cause);
        clock.advanceTime(Duration.ofMinutes(5));
        commit(watch, 2000, races, errors, files, fragments);
        assertThat(warnings).hasSize(2);
    }

    @Test
    void countsAllConflictsAndWarnsOfThoseThatPersistBeforeTheCommitEnds() {
        CommitWatch watch = watch(0, 0);
        commit(watch, 1, 9, 0, 1, 1);
        watch.begin();
        IntStream.range(0, 9).forEach(each -> watch.conflict());
        assertThat(warnings).isEmpty();
        watch.conflict();
        assertThat(warnings).singleElement().asString().contains("lost 10 races");
        assertThat(conflicts.getCount()).isEqualTo(19);
    }
}

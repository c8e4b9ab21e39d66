package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.faults.FaultSuite;
import dev.featuresink.common.faults.Faults;
import dev.featuresink.common.faults.HarnessJob;
import dev.featuresink.common.faults.HarnessJob.Checkpoint;
import dev.featuresink.common.faults.Stall;
import dev.featuresink.common.faults.Step;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.commit.TagPeriod;
import dev.featuresink.lance.commit.TagPolicy;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.Expiry;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each period is tagged once, whatever fails or runs beside the sink. */
class AutomaticTagsTest extends FaultSuite<LanceTestTable> {
    private static final String BEFORE_THE_TAG = "before putIfAbsent in _refs/tags";
    private static final String AFTER_THE_TAG = "after putIfAbsent in _refs/tags";
    private static final String AFTER_THE_NOTE = "after putIfAbsent in _flink/tags";

    private TagPolicy policy = new TagPolicy(TagPeriod.HOURLY, null);

    /** The storage call that stands for {@link Step#BEFORE_RECEIPT} in the jobs that start next. */
    private String faultyCall = BEFORE_THE_TAG;

    @Override
    protected LanceTestTable newTable(Path directory) {
        return new LanceTestTable(directory) {
            @Override
            public SinkFormat format() {
                return ((LanceFormat) super.format()).withTags(policy);
            }

            @Override
            public Map<String, Step> storageSteps() {
                return Map.of(faultyCall, Step.BEFORE_RECEIPT);
            }
        };
    }

    private static long hour(double hours) {
        return (long) (hours * 3_600_000);
    }

    private static String tagOf(int hour) {
        return "1970-01-01T%02d".formatted(hour);
    }

    /** As Lance's SDK lists them, each like "03=2" for that hour and version. */
    private List<String> tags() {
        return table.with(dataset -> dataset.tags().list()).stream()
                .map(tag -> tag.getName().replace("1970-01-01T", "") + "=" + tag.getVersion())
                .sorted()
                .toList();
    }

    private void deleteTag(int hour) {
        table.change(dataset -> dataset.tags().delete(tagOf(hour)));
    }

    private long expire() throws IOException {
        try (LanceTable stored = TableLoader.of(table.location()).load()) {
            return new Expiry(stored).expire(new Retention(Duration.ZERO, 1));
        }
    }

    /** Version 1 has the tag of hour 0. */
    private HarnessJob startInHourOne() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 2)).watermark(hour(1.5)).checkpoint();
        return job;
    }

    private Checkpoint crashWhileTaggingHourOne(HarnessJob job) throws Exception {
        Checkpoint pending = job.write(ids(2, 4)).watermark(hour(2)).barrier();
        faults.crashAt(Step.BEFORE_RECEIPT);
        assertThatThrownBy(() -> job.notifyComplete(pending)).isInstanceOf(Faults.Crash.class);
        return pending;
    }

    @Test
    void checkpointWithoutRowsCommitsOnlyIfItCompletesAPeriod() throws Exception {
        HarnessJob job = startInHourOne();
        job.watermark(hour(2) - 1).checkpoint();
        assertThat(table.version()).isEqualTo(1);
        job.watermark(hour(2)).checkpoint();
        job.watermark(hour(4.5)).checkpoint();
        job.write(ids(2, 4)).watermark(Long.MAX_VALUE).endInput();
        job.checkpoint();

        assertThat(table.version()).isEqualTo(4);
        assertThat(tags()).containsExactly("00=1", "01=2", "02=3", "03=3");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "after putIfAbsent in _versions",
                BEFORE_THE_TAG,
                AFTER_THE_TAG,
                AFTER_THE_NOTE
            })
    void crashBetweenCommitAndReceiptLosesNoTag(String call) throws Exception {
        faultyCall = call;
        HarnessJob job = startInHourOne();
        Checkpoint pending = crashWhileTaggingHourOne(job);
        table.append(ids(OTHER, OTHER + 1));

        job.failOver(pending).write(ids(4, 6)).watermark(hour(2.5)).checkpoint();

        assertThat(table.version()).isEqualTo(4);
        assertThat(tags()).containsExactly("00=1", "01=2");
    }

    @Test
    void lostReplyToTheTagIsHarmless() throws Exception {
        faultyCall = AFTER_THE_TAG;
        HarnessJob job = startInHourOne();
        faults.storageErrorAt(Step.BEFORE_RECEIPT);
        job.write(ids(2, 4)).watermark(hour(2)).checkpoint();

        scene.assertRows(ids(0, 4));
        assertThat(tags()).containsExactly("00=1", "01=2");
    }

    @Test
    void expiryMakesTheTagOfAJobThatIsDown() throws Exception {
        faultyCall = "after putIfAbsent in _versions";
        crashWhileTaggingHourOne(startInHourOne());
        table.append(ids(OTHER, OTHER + 1));
        table.append(ids(OTHER + 1, OTHER + 2));
        assertThat(tags()).containsExactly("00=1");

        assertThat(expire()).isEqualTo(1);

        assertThat(tags()).containsExactly("00=1", "01=2");
        assertThat(table.history().get(1)).containsExactlyInAnyOrderElementsOf(ids(0, 4));
    }

    @Test
    void replayDoesNotBringBackADeletedTag() throws Exception {
        faultyCall = AFTER_THE_NOTE;
        HarnessJob job = startInHourOne();
        Checkpoint pending = crashWhileTaggingHourOne(job);
        deleteTag(1);

        job.failOver(pending).watermark(hour(3)).checkpoint();

        assertThat(tags()).containsExactly("00=1", "02=3");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stalledCommitterLeavesTheTagAsItsSuccessorAndTheUserLeftIt(boolean deleted)
            throws Exception {
        HarnessJob job = startInHourOne();
        Checkpoint pending = job.write(ids(2, 4)).watermark(hour(2)).barrier();
        Stall stall = scene.stallAt(Step.BEFORE_RECEIPT, () -> job.notifyComplete(pending));
        job.failOver(pending).write(ids(4, 6)).checkpoint();
        if (deleted) {
            deleteTag(1);
        }
        expire();

        assertThat(stall.wake()).isEmpty();

        assertThat(tags()).isEqualTo(deleted ? List.of("00=1") : List.of("00=1", "01=2"));
    }

    @Test
    void retentionSparesTheUsersTagsAndThoseOfOtherPeriods() throws Exception {
        policy = new TagPolicy(TagPeriod.TWO_HOURS, null);
        start().write(ids(OTHER, OTHER + 1)).watermark(hour(2)).checkpoint();
        policy = new TagPolicy(TagPeriod.HOURLY, 2);
        HarnessJob job = startInHourOne();
        table.change(dataset -> dataset.tags().update(tagOf(0), 1));
        table.change(dataset -> dataset.tags().create(tagOf(2), 1));
        for (int hour = 2; hour <= 6; hour++) {
            job.watermark(hour(hour)).checkpoint();
        }

        assertThat(tags()).containsExactly("00-2h=1", "00=1", "02=1", "04=6", "05=7");
    }

    @Test
    void tagThatRetentionDeletedBeforeItsMakerRecoveredStaysDeleted() throws Exception {
        faultyCall = AFTER_THE_TAG;
        HarnessJob job = startInHourOne();
        Checkpoint pending = crashWhileTaggingHourOne(job);
        policy = new TagPolicy(TagPeriod.HOURLY, 1);
        start().write(ids(OTHER, OTHER + 1)).watermark(hour(3)).checkpoint();

        job.failOver(pending);

        assertThat(tags()).containsExactly("02=3");
    }

    @Test
    void secondJobNeitherMovesNorRevivesTheFirstJobsTags() throws Exception {
        HarnessJob job = startInHourOne();
        HarnessJob rival = start().write(ids(OTHER, OTHER + 1)).watermark(hour(2));
        faults.at(Step.BEFORE_RECEIPT, rival::checkpoint);
        job.write(ids(2, 4)).watermark(hour(3)).checkpoint();
        assertThat(faults.yetToStrike()).isEmpty();
        deleteTag(2);

        rival.watermark(hour(4)).checkpoint();

        assertThat(tags()).containsExactly("00=1", "01=3", "03=4");
    }

    @Test
    void pylanceReadsAndKeepsATaggedVersion() throws Exception {
        startInHourOne().write(ids(2, 4)).checkpoint();

        assertThat(
                        Python.run(
                                """
                                import datetime, sys, lance
                                table = lance.dataset(sys.argv[1])
                                table.cleanup_old_versions(datetime.timedelta(microseconds=1), error_if_tagged_old_versions=False)
                                for name, tag in table.tags.list().items():
                                    print(name, tag["version"], lance.dataset(sys.argv[1], version=name).count_rows())
                                """,
                                table.uri()))
                .isEqualToIgnoringWhitespace("1970-01-01T00 1 2");
    }
}

package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.WriteMode;
import dev.featuresink.common.faults.FaultSuite;
import dev.featuresink.common.faults.HarnessJob;
import dev.featuresink.common.faults.HarnessJob.Checkpoint;
import dev.featuresink.common.faults.Step;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.CommitWatermark;
import dev.featuresink.lance.format.OperationKind;
import dev.featuresink.lance.format.TransactionInfo;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The watermark that each commit of a sink records. */
class RecordedWatermarkTest extends FaultSuite<LanceTestTable> {
    @Override
    protected LanceTestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }

    private List<Long> watermarks() throws IOException {
        return LanceTables.watermarks(table.uri());
    }

    private CommitWatermark recordOf(long version) throws IOException {
        try (LanceTable stored = TableLoader.of(table.location()).load()) {
            return CommitWatermark.of(stored.manifests().transaction(version).orElseThrow())
                    .orElseThrow();
        }
    }

    @Test
    void endOfInputRecordsTheLastFiniteWatermark() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 2)).checkpoint();
        job.write(ids(2, 4)).watermark(100).checkpoint();
        job.write(ids(4, 6)).watermark(200).watermark(Long.MAX_VALUE).endInput();
        job.checkpoint();

        assertThat(watermarks()).containsExactly(null, 100L, 200L);
    }

    @Test
    void failoverKeepsTheWatermarkEvenIfItsVersionIsGone() throws Exception {
        HarnessJob job = start();
        Checkpoint first = job.write(ids(0, 2)).watermark(100).checkpoint();
        table.append(ids(OTHER, OTHER + 1));
        table.cleanUp();

        HarnessJob next = job.failOver(first);
        next.write(ids(2, 4)).watermark(50).checkpoint();
        next.write(ids(4, 6)).watermark(150).checkpoint();

        assertThat(watermarks()).containsExactly(null, 100L, 150L);
    }

    @Test
    void restoreFromAnOlderSavepointKeepsTheTablesWatermark() throws Exception {
        HarnessJob job = start();
        Checkpoint savepoint = job.write(ids(0, 2)).watermark(100).checkpoint();
        job.failOver(savepoint).watermark(300).checkpoint();

        HarnessJob resumed = resume(savepoint);
        resumed.write(ids(2, 4)).watermark(150).checkpoint();
        resumed.write(ids(4, 6)).watermark(200).checkpoint();

        assertThat(watermarks()).containsExactly(100L, 300L, 300L, 300L);
    }

    @Test
    void rowsThatAwaitAnOverwriteGetNoWatermark() throws Exception {
        start().write(ids(OTHER, OTHER + 2)).checkpoint();
        HarnessJob job = start(WriteMode.OVERWRITE);
        job.watermark(100).checkpoint();
        job.write(ids(0, 2)).checkpoint();

        assertThat(watermarks()).containsExactly(null, null, 100L);
    }

    @Test
    void commitKnowsTheHighestWatermarkOfARivalThatOvertookIt() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 2)).watermark(100).checkpoint();
        HarnessJob rival = start().write(ids(OTHER, OTHER + 2)).watermark(500);
        faults.at(Step.REQUEST_IN_FLIGHT, rival::checkpoint);
        job.write(ids(2, 4)).watermark(200).checkpoint();
        job.write(ids(4, 6)).watermark(300).checkpoint();

        assertThat(faults.yetToStrike()).isEmpty();
        assertThat(List.of(recordOf(1), recordOf(2), recordOf(3), recordOf(4)))
                .containsExactly(
                        new CommitWatermark(100, null),
                        new CommitWatermark(500, 100L),
                        new CommitWatermark(200, 500L),
                        new CommitWatermark(300, 500L));
    }

    @Test
    void storedPropertyKeepsItsForm() {
        Map<String, String> stored =
                Map.of(
                        "flink.watermark",
                        "{\"format\":\"lance-watermark\",\"formatVersion\":1,\"watermark\":70,\"earlier\":60}");

        assertThat(new CommitWatermark(70, 60L).toProperties()).isEqualTo(stored);
        assertThat(
                        new TransactionInfo(
                                        stored,
                                        OperationKind.APPEND,
                                        OptionalLong.empty(),
                                        Set.of())
                                .watermark())
                .hasValue(70);
    }
}

package dev.featuresink.common.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Crashes and awkward checkpoints, with Flink's own scheduler and checkpoint coordinator. */
public abstract class FailoverSuite extends ClusterFaultSuite<TestTable> {
    @ParameterizedTest
    @EnumSource(
            names = {"LIST_ORPHANS", "MID_SWEEP"},
            mode = EnumSource.Mode.EXCLUDE)
    void crashAtEachStepLosesAndDoublesNothing(Step step) throws Exception {
        ClusterJob job = job().start(scene.sink());
        commit(job.send(100), 100);
        faults.crashAt(step);
        job.send(200);
        if (step != Step.MID_FILE) {
            job.tryCheckpoint();
        }
        job.awaitRestarts(1);
        job.finishAt(300);

        scene.assertRowsAndNoOrphans(ids(0, 300));
    }

    @Test
    void crashesDuringTheSweepAndDuringRecoveryLoseAndDoubleNothing() throws Exception {
        ClusterJob job = job().start(scene.sink());
        commit(job.send(100), 100);
        faults.crashAt(Step.AFTER_BARRIER);
        job.send(200).tryCheckpoint();
        job.awaitRestarts(1);
        assertThat(table.strayFiles()).isNotEmpty();
        // The first strikes the aggregator, the next a commit, and the rest the replays of it.
        Stream.of(Step.LIST_ORPHANS, Step.REQUEST_IN_FLIGHT, Step.BEFORE_RECEIPT, Step.MID_SWEEP)
                .forEach(faults::crashAt);
        job.checkpoint();
        job.awaitRestarts(5);
        job.finishAt(300);

        scene.assertRowsAndNoOrphans(ids(0, 300));
    }

    @Test
    void crashBeforeAnyCheckpointLeavesNoOrphans() throws Exception {
        faults.crashAt(Step.AFTER_BARRIER);
        JobExecutionResult result = job().start(scene.sink()).finishAt(100);

        assertThat(figure(result, "orphansDeleted")).isPositive();
        scene.assertRowsAndNoOrphans(ids(0, 100));
    }

    @Test
    void lostReplyThenANewJobFromTheRetainedCheckpointCommitsOnce() throws Exception {
        ClusterJob job = job().set("restart-strategy.type", "none").start(scene.sink());
        faults.crashAt(Step.BEFORE_RECEIPT);
        job.send(100).tryCheckpoint();
        assertThat(job.failure()).hasRootCauseInstanceOf(Faults.Crash.class);
        String retained = job.latestCheckpoint().getExternalPath();
        JobExecutionResult result = job().from(retained).start(scene.sink()).finishAt(200);

        assertThat(figure(result, "commitsSkipped")).isEqualTo(1);
        assertThat(table.idsBehind(figure(result, "rowsCommitted"))).isEqualTo(100);
        scene.assertRowsAndNoOrphans(ids(0, 200));
    }

    @Test
    void timedOutCheckpointsRowsGoWithTheNextOne() throws Exception {
        ClusterJob job =
                job().set("execution.checkpointing.timeout", "2 s")
                        .set("execution.checkpointing.tolerable-failed-checkpoints", "100")
                        .start(scene.sink());
        CountDownLatch timedOut = new CountDownLatch(1);
        faults.at(Step.AFTER_BARRIER, timedOut::await);
        assertThat(job.send(100).tryCheckpoint()).isEmpty();
        assertThat(table.history()).isEmpty();
        timedOut.countDown();
        job.finishAt(200);

        assertThat(job.restarts()).isZero();
        scene.assertRowsAndNoOrphans(ids(0, 200));
    }

    @Test
    void concurrentCheckpointsSurviveACrash() throws Exception {
        ClusterJob job =
                job().set("execution.checkpointing.interval", "20 ms")
                        .set("execution.checkpointing.min-pause", "0 ms")
                        .set("execution.checkpointing.max-concurrent-checkpoints", "4");
        job.start(scene.sink()).send(100);
        faults.at(
                Step.BEFORE_COMMIT,
                () -> {
                    job.allow(3_000)
                            .await(
                                    () ->
                                            job.checkpointCounts()
                                                            .getNumberOfInProgressCheckpoints()
                                                    > 2);
                });
        faults.crashAt(Step.BEFORE_RECEIPT);
        job.allow(200).awaitRestarts(1);
        job.await(() -> faults.yetToStrike().isEmpty());
        job.finishAt(4_000);

        scene.assertRowsAndNoOrphans(ids(0, 4_000));
    }

    @Test
    void unalignedCheckpointsWithRowsInFlightSurviveACrash() throws Exception {
        ClusterJob job = job().set("execution.checkpointing.unaligned.enabled", "true");
        job.startPipeline(env -> job.attach(job.feed(env, 0).rebalance(), scene.sink(), "sink"));
        // Slow writers let rows queue up, for the barrier to overtake.
        for (int i = 0; i < 300; i++) {
            faults.at(Step.MID_FILE, () -> Thread.sleep(5));
        }
        faults.crashAt(Step.REQUEST_IN_FLIGHT);
        job.allow(10_000).await(() -> faults.yetToStrike().size() < 290);
        job.checkpoint();
        job.awaitRestarts(1);
        assertThat(job.latestCheckpoint().getPersistedData()).as("bytes in flight").isPositive();
        job.finishAt(10_000);

        scene.assertRowsAndNoOrphans(ids(0, 10_000));
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "MID_FILE",
                "AFTER_BARRIER",
                "LIST_ORPHANS",
                "BEFORE_COMMIT",
                "BEFORE_RECEIPT",
                "AFTER_COMMIT"
            })
    void batchJobWithARetriedTaskCommitsOnce(Step step) throws Exception {
        faults.crashAt(step);
        JobExecutionResult result = runBatch(job());

        assertThat(table.history()).hasSize(1);
        assertThat(table.idsBehind(figure(result, "rowsCommitted"))).isEqualTo(100);
        scene.assertRowsAndNoOrphans(ids(0, 100));
    }

    @Test
    void streamWithoutCheckpointsThatFailsAfterItsCommitDoesNotCommitAgain() throws Exception {
        faults.crashAt(Step.AFTER_COMMIT);
        ClusterJob job = job().withoutCheckpoints().start(scene.sink());
        job.finishAt(100);

        assertThat(job.restarts()).isEqualTo(1);
        assertThat(table.history()).hasSize(1);
        scene.assertRows(ids(0, 100));
    }

    @Test
    void speculativeWriterReplacesASlowOne() throws Exception {
        faults.letWritersTidyUp();
        faults.at(Step.MID_FILE, () -> new CountDownLatch(1).await());
        Configuration speculation =
                Configuration.fromMap(
                        Map.of(
                                "execution.batch.speculative.enabled", "true",
                                "execution.batch.speculative.block-slow-node-duration", "0 s",
                                "slow-task-detector.check-interval", "50 ms",
                                "slow-task-detector.execution-time.baseline-lower-bound", "100 ms",
                                "slow-task-detector.execution-time.baseline-ratio", "0.4"));
        try (MiniCluster speculating = newCluster(speculation)) {
            runBatch(jobOn(speculating).set("restart-strategy.type", "none"));
        }

        assertThat(table.history()).hasSize(1);
        scene.assertRowsAndNoOrphans(ids(0, 100));
    }

    @Test
    void metricsAndTheJobsResultTellWhatWasCommitted() throws Exception {
        ClusterJob job = job().start(scene.sink());
        commit(job.send(100), 100);
        JobExecutionResult result = job.finishAt(300);

        long bytes = figure(result, "bytesCommitted");
        long rows = figure(result, "rowsCommitted");
        long deleted = figure(result, "tableDeletedRows");
        assertThat(table.idsBehind(rows)).isEqualTo(300);
        assertThat(deleted > 0).as("rows were replaced").isEqualTo(rows > 300);
        Map.of(
                        "rowsCommitted",
                        rows,
                        "bytesCommitted",
                        bytes,
                        "commitsSkipped",
                        0L,
                        "orphansDeleted",
                        0L,
                        "tableVersion",
                        2L,
                        "tableDeletedRows",
                        deleted)
                .forEach(
                        (name, value) -> {
                            assertThat(metric(job, name)).as(name).isEqualTo(value);
                            assertThat(figure(result, name)).as(name).isEqualTo(value);
                        });
        for (String name :
                List.of(
                        "filesCommitted",
                        "tableFragments",
                        "tableSmallFiles",
                        "lastCommitMillis")) {
            assertThat(metric(job, name)).as(name).isPositive().isEqualTo(figure(result, name));
        }
        assertThat(metric(job, "secondsSinceLastCommit")).isNotNegative();
        assertThat(metric(job, "numRecordsSend")).isEqualTo(300);
        assertThat(metric(job, "numBytesSend")).isPositive().isEqualTo(bytes);
        assertThat(metric(job, "successfulCommittables")).isEqualTo(2);
    }

    private JobExecutionResult runBatch(ClusterJob job) throws Exception {
        return job.set("execution.runtime-mode", "BATCH")
                .startPipeline(
                        env ->
                                env.fromSequence(0, 99)
                                        .setParallelism(2)
                                        .sinkTo(scene.sink())
                                        .setParallelism(2))
                .result();
    }

    private long figure(JobExecutionResult result, String name) {
        return result.getAccumulatorResult(table.format().name() + "." + name);
    }

    /** The sum over all subtasks. */
    private static long metric(ClusterJob job, String name) {
        return metrics.findMetrics(job.id(), "\\." + name + "$").values().stream()
                .map(
                        metric ->
                                metric instanceof Counter counter
                                        ? counter.getCount()
                                        : (Long) ((Gauge<?>) metric).getValue())
                .reduce(Long::sum)
                .orElseThrow(() -> new AssertionError("No metric " + name));
    }
}

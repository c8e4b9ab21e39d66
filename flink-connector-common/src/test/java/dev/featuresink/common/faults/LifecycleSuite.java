package dev.featuresink.common.faults;

import static dev.featuresink.common.faults.Ledger.all;
import static dev.featuresink.common.faults.Ledger.ids;
import static dev.featuresink.common.faults.Scene.assertStops;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How jobs end, stop, rescale and start again. */
public abstract class LifecycleSuite extends ClusterFaultSuite<TestTable> {
    @Test
    void lastRowsArriveWhenWritersFinishAtDifferentTimes() throws Exception {
        ClusterJob job = job().set("parallelism.default", "4").start(scene.sink());
        job.endSplit(0, 100);
        job.endSplit(1, 200);
        job.send(300);
        while (job.finishedTasks() < 2) {
            job.checkpoint();
        }
        commit(job.send(400), 275);
        faults.crashAt(Step.AFTER_BARRIER);
        job.finishAt(500);

        scene.assertRowsAndNoOrphans(
                ids(0, 500).stream().filter(id -> id % 4 > 1 || id < (id % 4 + 1) * 100).toList());
    }

    @Test
    void crashInTheFinalCommitKeepsTheLastRows() throws Exception {
        faults.crashAt(Step.REQUEST_IN_FLIGHT);
        job().start(scene.sink()).finishAt(100);

        scene.assertRowsAndNoOrphans(ids(0, 100));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stopWithASavepointCommitsEverythingAndResumes(boolean drain) throws Exception {
        String savepoint = job().start(scene.sink()).send(100).stop(drain);
        scene.assertRowsAndNoOrphans(ids(0, 100));
        job().from(savepoint).start(scene.sink()).finishAt(200);

        scene.assertRowsAndNoOrphans(ids(0, 200));
    }

    @Test
    void emptyInputCreatesAnEmptyTable() throws Exception {
        job().start(scene.sink()).finishAt(0);

        assertThat(table.history()).containsExactly(List.of());
    }

    @Test
    void rescalingFromOneToFourToTwoKeepsPendingRows() throws Exception {
        String state = null;
        int sent = 0;
        for (int parallelism : new int[] {1, 4}) {
            ClusterJob job = job().set("parallelism.default", Integer.toString(parallelism));
            sent += 100;
            // A savepoint that doesn't stop the job commits nothing, so its rows stay pending.
            state =
                    (state == null ? job : job.from(state))
                            .start(scene.sink())
                            .send(sent)
                            .savepoint();
            job.send(sent + 50).close();
            scene.assertRows(ids(0, sent - 100));
        }
        job().from(state).start(scene.sink()).finishAt(300);

        scene.assertRowsAndNoOrphans(ids(0, 300));
    }

    @Test
    void sinkWithAUidResumesAfterTheJobGainsAnOperator() throws Exception {
        String savepoint = job().start(scene.sink()).send(100).stop(false);
        ClusterJob changed = job().from(savepoint);
        changed.startPipeline(
                        env ->
                                changed.attach(
                                        changed.feed(env, 0).rebalance().filter(id -> true),
                                        scene.sink(),
                                        "sink"))
                .finishAt(200);

        scene.assertRowsAndNoOrphans(ids(0, 200));
    }

    @Test
    void olderSavepointStopsWithoutARestartLoop() throws Exception {
        ClusterJob rewound = job().from(savepointBehindTheTable()).start(scene.sink()).endAt(300);

        assertStops(rewound.failure(), "older than table", table.adviceToRestore(1));
        assertThat(rewound.restarts()).isZero();
        scene.assertRows(ids(0, 200));
    }

    @Test
    void olderSavepointContinuesIfToldToAndThenFailsOverAsUsual() throws Exception {
        ClusterJob rewound =
                job().from(savepointBehindTheTable())
                        .start(scene.sink(WriteMode.APPEND, OnRewind.CONTINUE));
        faults.crashAt(Step.AFTER_COMMIT);
        rewound.send(300).checkpoint();
        rewound.awaitRestarts(1);
        rewound.finishAt(400);

        assertSecondHundredWasWrittenAgain();
        assertThat(table.strayFiles()).isEmpty();
    }

    protected void assertSecondHundredWasWrittenAgain() {
        assertThat(table.history().stream().map(version -> version.stream().sorted().toList()))
                .containsExactlyElementsOf(
                        Stream.of(
                                        ids(0, 100),
                                        ids(0, 200),
                                        all(ids(0, 200), ids(100, 300)),
                                        all(ids(0, 200), ids(100, 400)))
                                .map(version -> version.stream().sorted().toList())
                                .toList());
    }

    private String savepointBehindTheTable() throws Exception {
        ClusterJob job = job().start(scene.sink());
        String savepoint = job.send(100).savepoint();
        job.finishAt(200);
        return savepoint;
    }

    @Test
    void secondJobFromOneSavepointStopsAndTheFirstGoesOn() throws Exception {
        String savepoint = job().start(scene.sink()).send(100).stop(false);
        ClusterJob first = job().from(savepoint).start(scene.sink());
        ClusterJob second = job().from(savepoint).start(scene.sink()).send(150);
        commit(first.send(200), 200);

        assertStops(second.endAt(150).failure(), "Another job has continued");
        first.finishAt(300);
        scene.assertRows(ids(0, 300));
    }

    @Test
    void freshJobWithAnOldJobIdAndTheSameSinkObjectAppends() throws Exception {
        Sink<Long> sink = scene.sink();
        ClusterJob first = job().start(sink);
        first.finishAt(100);
        try (MiniCluster another = newCluster(new Configuration())) {
            ClusterJob again = jobOn(another).withId(first.id());
            again.startPipeline(env -> again.attach(again.feed(env, OTHER), sink, "sink"))
                    .finishAt(100);
        }

        scene.assertRowsAndNoOrphans(all(ids(0, 100), ids(OTHER, OTHER + 100)));
    }
}

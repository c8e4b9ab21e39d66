package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.ClusterFaultSuite;
import dev.featuresink.common.faults.ClusterJob;
import dev.featuresink.common.faults.Faults;
import dev.featuresink.common.faults.Step;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.flink.api.common.JobExecutionResult;
import org.junit.jupiter.api.Test;

/**
 * Resumes a job that an earlier release left behind: a table with a commit that has no receipt, an
 * orphan, and a savepoint with that commit and another one pending. To add a fixture for a new
 * format version, run with {@code -Dfixture.write=<new directory>}; never replace one.
 */
class LanceStoredJobITCase extends ClusterFaultSuite<LanceTestTable> {
    private Path root;

    @Override
    protected LanceTestTable newTable(Path directory) {
        root = directory;
        return tableIn(directory);
    }

    LanceTestTable tableIn(Path directory) {
        return new LanceTestTable(directory);
    }

    @Test
    void storedSavepointAndTableResumeWhole() throws Exception {
        resumesWhole("job-v1");
    }

    void beforeResuming() throws Exception {}

    void resumesWhole(String fixture) throws Exception {
        copy(Path.of(getClass().getResource("/stored/" + fixture).toURI()), root);
        assertThat(LanceTables.rows(table.uri()))
                .filteredOn(row -> (Long) row.get("id") >= 0)
                .hasSize(200);
        beforeResuming();
        ids(0, 300).forEach(id -> scene.note(id, id / 100));
        JobExecutionResult result =
                job().from(root.resolve("savepoint").toString()).start(scene.sink()).finishAt(400);

        assertThat(result.<Long>getAccumulatorResult("lance.commitsSkipped")).isEqualTo(1);
        assertThat(result.<Long>getAccumulatorResult("lance.orphansDeleted")).isPositive();
        scene.assertRowsAndNoOrphans(ids(0, 400));
    }

    @Test
    @org.junit.jupiter.api.condition.EnabledIfSystemProperty(
            named = "fixture.write",
            matches = ".+",
            disabledReason = "It only writes a new fixture.")
    void writeFixture() throws Exception {
        ClusterJob job = job().set("restart-strategy.type", "none").start(scene.sink());
        commit(job.send(100), 100);
        job.send(200).savepoint();
        String savepoint = job.send(300).savepoint();
        job.send(400).savepoint();
        faults.crashAt(Step.BEFORE_RECEIPT);
        job.tryCheckpoint();
        assertThat(job.failure()).hasRootCauseInstanceOf(Faults.Crash.class);

        Path fixture = Path.of(System.getProperty("fixture.write"));
        copy(Path.of(table.uri()), fixture.resolve("table.lance"));
        copy(Path.of(URI.create(savepoint)), fixture.resolve("savepoint"));
    }

    private static void copy(Path from, Path to) throws IOException {
        FileUtils.copyDirectory(from.toFile(), to.toFile());
    }
}

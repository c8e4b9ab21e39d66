package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.testutils.CommonTestUtils;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.test.junit5.InjectMiniCluster;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Resumes the savepoints and tables that release 0.1 has left of each {@link StoredJob}. */
class StoredJobITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(4)
                            .build());

    private static final int ALL_ROWS = StoredJob.STORED_ROWS + 100;

    @TempDir private Path temporary;

    @ParameterizedTest
    @EnumSource
    void releasedJobResumesWithEveryRowOnce(
            StoredJob stored, @InjectMiniCluster MiniCluster cluster) throws Exception {
        Path directory = copyOf(stored);
        List<Long> committed =
                output(stored, directory).stream()
                        .filter(row -> row.<Long>getFieldAs(1) >= 0)
                        .map(row -> row.<Long>getFieldAs(0))
                        .toList();
        stored.insert(directory, "input", StoredJob.STORED_ROWS, ALL_ROWS, "3 * id");

        JobID job =
                stored.start(
                        directory,
                        resuming(directory),
                        stored.hasWatermark() ? ", 'scan.watermark-pushdown' = 'false'" : "");
        StoredJob.await(cluster, job, () -> StoredJob.READ.contains(ALL_ROWS - 1L));
        CommonTestUtils.waitForAllTaskRunning(cluster, job, false);
        StoredJob.await(
                cluster,
                job,
                () -> {
                    cluster.triggerCheckpoint(job).get();
                    return output(stored, directory).stream()
                                    .filter(row -> row.<Long>getFieldAs(1) >= 0)
                                    .distinct()
                                    .count()
                            >= ALL_ROWS;
                });
        cluster.stopWithSavepoint(job, temporary.toString(), false, SavepointFormatType.CANONICAL)
                .get();

        assertThat(output(stored, directory))
                .isEqualTo(
                        LongStream.range(0, ALL_ROWS).mapToObj(id -> Row.of(id, 3 * id)).toList());
        assertThat(committed).as("rows that the release had committed").isNotEmpty();
        assertThat(StoredJob.READ).doesNotHaveDuplicates().doesNotContainAnyElementsOf(committed);
        assertThat(ALL_ROWS - committed.size() - StoredJob.READ.size())
                .as("rows that were pending in the savepoint")
                .isPositive();
        assertThat(StoredJob.READ)
                .as("the rest of a split that the savepoint had interrupted")
                .anyMatch(id -> id % StoredJob.PART_ROWS != 0 && !StoredJob.READ.contains(id - 1));
    }

    @ParameterizedTest
    @EnumSource(names = ".*WATERMARK", mode = EnumSource.Mode.MATCH_ALL)
    void aReleasedJobWithAWatermarkIsRefusedWithoutItsUpgradeStep(
            StoredJob stored, @InjectMiniCluster MiniCluster cluster) throws Exception {
        Path directory = copyOf(stored);

        assertThatThrownBy(
                        () ->
                                StoredJob.await(
                                        cluster,
                                        stored.start(directory, resuming(directory), ""),
                                        () -> false))
                .hasStackTraceContaining("Cannot map checkpoint/savepoint state");
        assertThat(StoredJob.READ).isEmpty();
    }

    private Path copyOf(StoredJob stored) throws Exception {
        Path directory = temporary.resolve("job");
        FileUtils.copy(
                new org.apache.flink.core.fs.Path(
                        getClass().getResource("/stored/0.1/" + stored.directoryName()).toURI()),
                new org.apache.flink.core.fs.Path(directory.toUri()),
                false);
        return directory;
    }

    private static Configuration resuming(Path directory) {
        return Configuration.fromMap(
                Map.of("execution.state-recovery.path", directory.resolve("savepoint").toString()));
    }

    /** The output's rows, ordered by id. */
    private static List<Row> output(StoredJob stored, Path directory) throws Exception {
        List<Row> rows = new ArrayList<>();
        try (CloseableIterator<Row> found =
                stored.tables(directory, StoredJob.oneTask())
                        .executeSql("SELECT id, val FROM `output`")
                        .collect()) {
            found.forEachRemaining(row -> rows.add(Row.of(row.getField(0), row.getField(1))));
        }
        rows.sort(Comparator.comparing(row -> row.<Long>getFieldAs(0)));
        return rows;
    }
}

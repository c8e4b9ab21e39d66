package dev.featuresink.lance.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.LanceSinkBuilder;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobResourceRequirements;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.testutils.CommonTestUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keyed tables on many writers, whose number Flink's adaptive scheduler changes while they run. */
@Tag("cluster")
class ScalingITCase {
    private static final RowType TYPE = AllTypes.rowType("id BIGINT, a BIGINT, b BIGINT");
    private static final int KEYS = 500;
    private static final int SLOTS = 12;

    private static final AtomicBoolean FAIL = new AtomicBoolean();

    @TempDir static Path temporary;
    @AutoClose private static MiniCluster cluster;

    @TempDir Path table;

    @BeforeAll
    static void startCluster() throws Exception {
        Configuration config =
                Configuration.fromMap(
                        Map.of(
                                "jobmanager.scheduler", "adaptive",
                                "jobmanager.adaptive-scheduler.executing.cooldown-after-rescaling",
                                        "0 s",
                                "jobmanager.adaptive-scheduler.executing.resource-stabilization-timeout",
                                        "0 s",
                                "io.tmp.dirs", temporary.toString()));
        cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(config)
                                .withRandomPorts()
                                .setCommonBindAddress("127.0.0.1")
                                .setNumSlotsPerTaskManager(SLOTS)
                                .build());
        cluster.start();
    }

    /** Changes the keys in turn, in one of the two columns, about a thousand times a second. */
    private JobGraph job(
            LanceSinkBuilder<RowData> sink,
            int column,
            int parallelism,
            String checkpointInterval) {
        StreamExecutionEnvironment env =
                new StreamExecutionEnvironment(
                        Configuration.fromMap(
                                Map.of(
                                        "execution.checkpointing.interval", checkpointInterval,
                                        "restart-strategy.type", "fixed-delay",
                                        "restart-strategy.fixed-delay.attempts", "1",
                                        "restart-strategy.fixed-delay.delay", "0 s")));
        env.setParallelism(parallelism);
        env.fromSource(
                        new DataGeneratorSource<>(
                                number -> number,
                                6000,
                                RateLimiterStrategy.perSecond(1000),
                                Types.LONG),
                        WatermarkStrategy.noWatermarks(),
                        "numbers")
                .setParallelism(1)
                .setMaxParallelism(1)
                .<RowData>map(
                        number -> {
                            if (column == 1 && FAIL.getAndSet(false)) {
                                throw new IllegalStateException("A planned failure.");
                            }
                            return GenericRowData.of(
                                    number % KEYS,
                                    column == 1 ? number : null,
                                    column == 2 ? number : null);
                        },
                        InternalTypeInfo.of(TYPE))
                .setParallelism(1)
                .setMaxParallelism(1)
                .sinkTo(sink.setPath(table.toString()).setSchema(TYPE).setPrimaryKey("id").build());
        return env.getStreamGraph().getJobGraph();
    }

    private static void rescale(JobGraph job, int parallelism) throws Exception {
        JobResourceRequirements.Builder wanted = JobResourceRequirements.newBuilder();
        for (JobVertex vertex : job.getVertices()) {
            wanted.setParallelismForJobVertex(
                    vertex.getID(), 1, vertex.getMaxParallelism() == 1 ? 1 : parallelism);
        }
        Configuration rest =
                Configuration.fromMap(
                        Map.of(
                                "rest.address",
                                "127.0.0.1",
                                "rest.port",
                                String.valueOf(cluster.getRestAddress().get().getPort())));
        try (RestClusterClient<String> client = new RestClusterClient<>(rest, "test")) {
            client.updateJobResourceRequirements(job.getJobID(), wanted.build()).get();
        }
        CommonTestUtils.waitUntilCondition(
                () -> {
                    JobStatus status = cluster.getJobStatus(job.getJobID()).get();
                    assertThat(status.isTerminalState())
                            .as("the job ended before it was rescaled")
                            .isFalse();
                    return status == JobStatus.RUNNING
                            && cluster
                                    .getArchivedExecutionGraph(job.getJobID())
                                    .get()
                                    .getAllVertices()
                                    .values()
                                    .stream()
                                    .anyMatch(
                                            vertex ->
                                                    vertex.getName().contains("Writer")
                                                            && vertex.getParallelism()
                                                                    == parallelism);
                },
                20L);
        CommonTestUtils.waitForAllTaskRunning(cluster, job.getJobID(), false);
    }

    @ParameterizedTest
    @ValueSource(strings = {"deduplicate", "aggregation"})
    void rescalingAndAFailureBesideARivalAndCompactionLoseAndRepeatNothing(String engine)
            throws Exception {
        boolean sums = engine.equals("aggregation");
        Supplier<LanceSinkBuilder<RowData>> sink =
                () ->
                        sums
                                ? LanceSink.builder()
                                        .setMergeEngine(engine)
                                        .setAggregateFunction("a", "sum")
                                        .setAggregateFunction("b", "sum")
                                : LanceSink.builder();
        JobGraph scaled =
                job(
                        sink.get()
                                .setOption("maintenance.compaction.enabled", "true")
                                .setOption("maintenance.compaction.min-fragments", "2")
                                .setOption("maintenance.interval", "300 ms"),
                        1,
                        2,
                        "300 ms");
        JobGraph rival = job(sink.get(), 2, 2, "300 ms");
        cluster.submitJob(scaled).get();
        cluster.submitJob(rival).get();
        for (int parallelism : new int[] {3, 1}) {
            CommonTestUtils.waitForAllTaskRunning(cluster, scaled.getJobID(), false);
            CommonTestUtils.waitForCheckpoint(scaled.getJobID(), cluster, 1);
            rescale(scaled, parallelism);
        }
        FAIL.set(true);
        for (JobGraph job : List.of(scaled, rival)) {
            cluster.requestJobResult(job.getJobID())
                    .get()
                    .toJobExecutionResult(getClass().getClassLoader());
        }

        assertThat(FAIL).as("the failure is still to come").isFalse();
        assertThat(LanceTables.rows(table.toString()))
                .hasSize(KEYS)
                .allSatisfy(
                        row -> {
                            long id = (Long) row.get("id");
                            long sum =
                                    LongStream.iterate(
                                                    id,
                                                    number -> number < 6000,
                                                    number -> number + KEYS)
                                            .sum();
                            long last = 6000 - KEYS + id;
                            assertThat(Arrays.asList(row.get("a"), row.get("b")))
                                    .isIn(
                                            sums
                                                    ? List.of(List.of(sum, sum))
                                                    : List.of(
                                                            Arrays.asList(last, null),
                                                            Arrays.asList(null, last)));
                        });
    }

    /** The files have no names any more, so only Linux's list of the open files shows them. */
    private static List<Long> sizesOfKeyFiles() throws IOException {
        List<Long> sizes = new ArrayList<>();
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            for (Path link : open.toList()) {
                try {
                    if (Files.readSymbolicLink(link)
                            .toString()
                            .startsWith(temporary.toRealPath().resolve("lance-keys").toString())) {
                        sizes.add(Files.size(link));
                    }
                } catch (NoSuchFileException closedMeanwhile) {
                    // It was another thread's file.
                }
            }
        }
        return sizes;
    }

    @Test
    void eachOfEightWritersHasIndexedItsEighthInFlinksDirectoryBeforeACheckpointCanStart()
            throws Exception {
        assumeTrue(Files.isDirectory(Path.of("/proc/self/fd")), "This needs Linux.");
        long rows = 640_000;
        try (DirectJob fill = DirectJob.of(DirectJob.at(table), "id BIGINT, a BIGINT, b BIGINT")) {
            for (long id = 0; id < rows; id++) {
                fill.put(id, null, null);
            }
            fill.commit();
        }
        JobGraph job = job(LanceSink.builder(), 2, 8, "1 h");
        cluster.submitJob(job).get();
        // Flink starts no checkpoint before this.
        CommonTestUtils.waitForAllTaskRunning(cluster, job.getJobID(), false);

        assertThat(sizesOfKeyFiles())
                .hasSize(8)
                .allSatisfy(
                        bytes -> assertThat(bytes).isCloseTo(24 * rows / 8, withinPercentage(5)));
        cluster.cancelJob(job.getJobID()).get();
        cluster.requestJobResult(job.getJobID()).get();
        assertThat(sizesOfKeyFiles()).isEmpty();
    }
}

package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.ClusterFaultSuite;
import dev.featuresink.common.faults.ClusterJob;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.LanceSinkBuilder;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.log.Commit;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;

/** The public sink and source on a cluster, with real routing, maintenance and failovers. */
class PipelineITCase extends ClusterFaultSuite<TestTable> {
    private static final int KEYS = 37;
    private static final AtomicInteger WRITER_CRASHES = new AtomicInteger();
    private static final AtomicInteger READER_CRASHES = new AtomicInteger();

    private LanceTestTable lance;

    @Override
    protected TestTable newTable(Path directory) {
        lance = new LanceTestTable(directory);
        WRITER_CRASHES.set(0);
        READER_CRASHES.set(0);
        return lance;
    }

    private static void crashIfDue(AtomicInteger due) {
        if (due.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
            throw new IllegalStateException("A crash that the test asked for");
        }
    }

    private ClusterJob often(ClusterJob job) {
        return job.set("execution.checkpointing.interval", "30 ms")
                .set("execution.checkpointing.min-pause", "0 ms");
    }

    private static LanceSinkBuilder<RowData> withMaintenance(LanceSinkBuilder<RowData> sink) {
        return sink.setOption("maintenance.interval", "20 ms")
                .setOption("maintenance.compaction.enabled", "true")
                .setOption("maintenance.compaction.min-fragments", "2");
    }

    private long count(Commit.Operation operation) throws IOException {
        try (LanceLog log = LanceLog.of(TableLoader.of(lance.location()))) {
            return lance.version() == 0
                    ? 0
                    : log.history().stream()
                            .filter(commit -> commit.operation() == operation)
                            .count();
        }
    }

    @Test
    void oneJobStreamsFromTheTableThatAnotherWritesThroughFailuresOfBoth(@TempDir Path other)
            throws Exception {
        RowType type = AllTypes.rowType("id BIGINT");
        LanceSink<RowData> sink =
                withMaintenance(LanceSink.builder().setPath(lance.uri()).setSchema(type)).build();
        ClusterJob writer = often(job());
        writer.startPipeline(
                env ->
                        writer.feed(env, 0)
                                .map(
                                        id -> {
                                            crashIfDue(WRITER_CRASHES);
                                            return (RowData) GenericRowData.of(id);
                                        },
                                        InternalTypeInfo.of(type))
                                .sinkTo(sink));
        writer.send(500).await(() -> lance.version() > 0);
        LanceSource source =
                LanceSource.builder()
                        .setPath(lance.uri())
                        .setDiscoveryInterval(Duration.ofMillis(10))
                        .build();
        ClusterJob reader =
                often(job())
                        .startPipeline(
                                env ->
                                        env.fromSource(
                                                        source,
                                                        WatermarkStrategy.noWatermarks(),
                                                        "table")
                                                .map(
                                                        row -> {
                                                            if (row.getLong(0) % 500 == 333) {
                                                                crashIfDue(READER_CRASHES);
                                                            }
                                                            return row;
                                                        },
                                                        source.getProducedType())
                                                .sinkTo(
                                                        LanceSink.builder()
                                                                .setPath(other.toString())
                                                                .setSchema(type)
                                                                .build()));
        for (int round = 1; round <= 4; round++) {
            READER_CRASHES.incrementAndGet();
            WRITER_CRASHES.incrementAndGet();
            writer.allow(500 + 1000L * round).awaitRestarts(round);
            reader.awaitRestarts(round);
        }
        writer.send(5000).await(() -> count(Commit.Operation.COMPACTION) > 1);
        writer.finishAt(6000);
        reader.await(
                () ->
                        Files.exists(other.resolve("_versions"))
                                && LanceTables.with(other.toString(), Map.of(), Dataset::countRows)
                                        >= 6000);
        reader.stop(false);

        assertThat(
                        LanceTables.rows(other.toString()).stream()
                                .map(row -> (Long) row.get("id"))
                                .sorted())
                .isEqualTo(ids(0, 6000));
    }

    /** Each key belongs to one of the feed's four splits, so its changes have an order. */
    private static RowData changeOf(long id, boolean wide) {
        long key = id % (4 * KEYS);
        RowKind kind = id % 7 == 0 ? RowKind.DELETE : RowKind.UPDATE_AFTER;
        return wide
                ? GenericRowData.ofKind(kind, key, id, -id)
                : GenericRowData.ofKind(kind, key, id);
    }

    private ClusterJob upsert(ClusterJob job, int writers, boolean wide, boolean maintenance)
            throws Exception {
        RowType type =
                AllTypes.rowType(wide ? "k BIGINT, id BIGINT, more BIGINT" : "k BIGINT, id BIGINT");
        LanceSinkBuilder<RowData> builder =
                LanceSink.builder()
                        .setPath(lance.uri())
                        .setSchema(type)
                        .setPrimaryKey("k")
                        .setOption("sink.schema-evolution", "add-columns");
        LanceSink<RowData> sink = (maintenance ? withMaintenance(builder) : builder).build();
        return job.startPipeline(
                env ->
                        job.feed(env, 0)
                                .map(
                                        id -> {
                                            crashIfDue(WRITER_CRASHES);
                                            return changeOf(id, wide);
                                        },
                                        InternalTypeInfo.of(type))
                                .sinkTo(sink)
                                .setParallelism(writers));
    }

    private static Map<Long, Long> modelAfter(long ids) {
        Map<Long, Long> model = new HashMap<>();
        LongStream.range(0, ids).forEach(id -> model.put(id % (4 * KEYS), id));
        model.values().removeIf(id -> id % 7 == 0);
        return model;
    }

    @Test
    void everyVersionIsTheMapThroughFailoversRescalingNewColumnsAndMaintenance() throws Exception {
        List<Map<Long, Long>> models = new ArrayList<>(List.of(Map.of()));
        long sent = 0;
        ClusterJob job = upsert(job(), 1, false, false);
        for (int writers : List.of(4, 2, 0)) {
            for (int step = 0; step < 4; step++) {
                sent += 90;
                if (step == 2) {
                    WRITER_CRASHES.set(1);
                    job.allow(sent).awaitRestarts(1);
                }

                job.send(sent).checkpoint();
                models.add(modelAfter(sent));
            }
            if (writers > 0) {
                sent += 50;
                // Its files are still pending when the next job starts.
                String savepoint = job.send(sent).savepoint();
                models.add(modelAfter(sent));
                job.close();
                job = upsert(job().from(savepoint), writers, writers == 2, true).allow(sent);
            }
        }
        job.await(() -> count(Commit.Operation.COMPACTION) > 0);
        job.finishAt(sent);

        List<Map<Long, Long>> versions =
                lance.eachVersion(
                        version ->
                                LanceTables.rows(version).stream()
                                        .collect(
                                                Collectors.toMap(
                                                        row -> (Long) row.get("k"),
                                                        row -> (Long) row.get("id"))));
        assertThat(
                        versions.stream()
                                .map(models::indexOf)
                                .distinct()
                                .filter(index -> index != 0)
                                .toList())
                .isEqualTo(IntStream.range(1, models.size()).boxed().toList());
        assertThat(LanceTables.rows(lance.uri()))
                .allMatch(row -> row.get("more").equals(-(Long) row.get("id")));
        assertThat(lance.strayFiles()).isEmpty();
    }
}

package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An UPDATE's job that fails in a writer, and again right after its commit. */
class UpdateFailoverITCase {
    private static final Set<String> FAULTS = ConcurrentHashMap.newKeySet();

    @TempDir Path table;

    /** Its store fails a writer's second file, and loses the reply to the commit, once each. */
    private record Faulty(TableLocation location) implements TableLoader {
        @Override
        public LanceTable load() throws IOException {
            AtomicInteger files = new AtomicInteger();
            return loadOn(
                    Hooks.around(
                            location.openStore(),
                            call -> {},
                            call -> {
                                if ((call.startsWith("sizes [data/update-")
                                                && files.incrementAndGet() == 2
                                                && FAULTS.add("writer"))
                                        || (call.startsWith("putIfAbsent _versions/")
                                                && FAULTS.add("reply"))) {
                                    throw new IOException("cut off at " + call);
                                }
                            }));
        }
    }

    /** With "full", Flink runs the whole job again, and the source reads the committed values. */
    @ParameterizedTest
    @ValueSource(strings = {"region", "full"})
    void addsOnceAndLeavesNoFiles(String failover) throws Exception {
        FAULTS.clear();
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "n BIGINT")) {
            for (long n = 0; n < 60; n += 10) {
                job.put(n).commit();
            }
        }
        Configuration config =
                Configuration.fromMap(
                        Map.of(
                                "execution.runtime-mode",
                                "batch",
                                "parallelism.default",
                                "2",
                                "jobmanager.execution.failover-strategy",
                                failover,
                                "restart-strategy.type",
                                "fixed-delay",
                                "restart-strategy.fixed-delay.attempts",
                                "2",
                                "restart-strategy.fixed-delay.delay",
                                "0 s",
                                "jobmanager.bind-host",
                                "127.0.0.1",
                                "taskmanager.bind-host",
                                "127.0.0.1",
                                "rest.bind-address",
                                "127.0.0.1"));
        StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(config);
        RowType column = AllTypes.rowType("n BIGINT");
        LanceSource source =
                new LanceSource(
                        new Scan(
                                TableLoader.of(DirectJob.at(table)),
                                column,
                                VersionChoice.LATEST,
                                null,
                                Long.MAX_VALUE,
                                false,
                                null,
                                new Scan.Origins(null)));
        DataStream<RowData> rows =
                env.fromSource(source, WatermarkStrategy.noWatermarks(), "rows")
                        .map(
                                row -> GenericRowData.of(row.getLong(0) + 1, row.getBinary(1)),
                                source.getProducedType());
        UpdateJob.consume(rows, Statement.update(new Faulty(DirectJob.at(table)), column, 0), 2);

        Map<String, Object> counts = env.execute().getAllAccumulatorResults();

        assertThat(FAULTS).containsExactlyInAnyOrder("writer", "reply");
        assertThat(counts).containsEntry("lance.rowsChanged", 6L);
        assertThat(Tables.rows(table))
                .containsExactly("[1]", "[11]", "[21]", "[31]", "[41]", "[51]");
        assertThat(Tables.latest(table).version()).isEqualTo(7);
        Tables.assertSoundWithoutOrphans(table);
    }
}

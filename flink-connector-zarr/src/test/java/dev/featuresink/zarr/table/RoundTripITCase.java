package dev.featuresink.zarr.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSource;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Reads what the sink writes. */
class RoundTripITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(4)
                            .build());

    private static final AtomicInteger FAILURES = new AtomicInteger();

    @TempDir private Path directory;

    @Test
    void aTableComesBackWithItsNullsStructsAndVectors() throws Exception {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        tables.getConfig().set("parallelism.default", "1");
        tables.executeSql(
                """
                CREATE TABLE t (
                  id BIGINT, tiny TINYINT, flag BOOLEAN, name VARCHAR(9), score DOUBLE, `day` DATE,
                  seen TIMESTAMP(9), zoned TIMESTAMP_LTZ(3), embedding ARRAY<FLOAT>, counts ARRAY<INT>,
                  place ROW<city STRING, spot ROW<x INT, y FLOAT>>
                ) WITH (
                  'connector' = 'zarr', 'path' = '%s/t.zarr', 'chunk.row' = '2', 'scan.parallelism' = '2',
                  'fields.embedding.dimension' = '3', 'chunk.embedding_dim' = '2', 'fields.counts.dimension' = '2')
                """
                        .formatted(directory));
        tables.executeSql(
                """
                CREATE TEMPORARY VIEW given AS
                SELECT 9007199254740993 + n, CAST(NULLIF(n, 1) AS TINYINT), NULLIF(n, 2) > 1,
                  CAST(CASE n WHEN 0 THEN '' WHEN 1 THEN 'naïve' END AS VARCHAR(9)), CAST(NULLIF(n, 0) AS DOUBLE),
                  CASE WHEN n > 0 THEN DATE '1969-07-20' END,
                  CASE WHEN n < 2 THEN TIMESTAMP '2024-02-29 01:02:03.123456789' END,
                  TO_TIMESTAMP_LTZ(NULLIF(n, 1), 3),
                  CASE WHEN n > 0 THEN ARRAY[CAST(0.1 AS FLOAT), CAST(NULLIF(n, 1) AS FLOAT), CAST(n AS FLOAT)] END,
                  CASE WHEN n < 2 THEN ARRAY[NULLIF(n, 0), 7] END,
                  CASE WHEN n <> 1 THEN CAST(('Oslo', (NULLIF(n, 2), 1.5)) AS ROW<city STRING, spot ROW<x INT, y FLOAT>>) END
                FROM (VALUES 0, 1, 2) AS numbers (n)
                """);
        tables.executeSql("INSERT INTO t SELECT * FROM given").await();
        assertThat(Sql.texts(tables, "SELECT * FROM t"))
                .hasSize(3)
                .containsExactlyInAnyOrderElementsOf(Sql.texts(tables, "SELECT * FROM given"));

        RowType found = ZarrSource.builder().setPath(directory + "/t.zarr").build().getSchema();
        assertThat(found.asSummaryString().replace("`", ""))
                .isEqualTo(
                        "ROW<row BIGINT, counts ARRAY<INT>, day TIMESTAMP(3), embedding"
                            + " ARRAY<FLOAT>, flag BOOLEAN, id BIGINT, name STRING, place ROW<city"
                            + " STRING, spot ROW<x INT, y FLOAT>>, score DOUBLE, seen TIMESTAMP(9),"
                            + " tiny TINYINT, zoned TIMESTAMP(3)>");
    }

    @Test
    void aStoreThatTheSinkFillsIsFollowedExactlyOnceThroughFailures() throws Exception {
        String path = directory.resolve("ids.zarr").toString();
        append(path, 0, 1000);
        Configuration config = new Configuration();
        config.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
        config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 2);
        config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ZERO);
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment(config)
                        .setParallelism(2)
                        .enableCheckpointing(100);
        ZarrSource source =
                ZarrSource.builder()
                        .setPath(path)
                        .setDiscoveryInterval(Duration.ofMillis(20))
                        .build();

        List<Long> ids = new ArrayList<>();
        // With checkpoints, this iterator gives only the rows of completed ones.
        try (CloseableIterator<Long> rows =
                env.fromSource(source, WatermarkStrategy.noWatermarks(), "ids")
                        .map(RoundTripITCase::idOrFailure)
                        .executeAndCollect()) {
            for (int end = 1000; end <= 3000; end += 1000) {
                while (ids.size() < end) {
                    ids.add(rows.next());
                }
                if (end < 3000) {
                    append(path, end, end + 1000);
                }
            }
        }
        assertThat(FAILURES).hasValue(2);
        assertThat(ids.stream().sorted()).isEqualTo(LongStream.range(0, 3000).boxed().toList());
    }

    private static long idOrFailure(RowData row) {
        long id = row.getLong(1);
        if ((id == 1500 && FAILURES.compareAndSet(0, 1))
                || (id == 2700 && FAILURES.compareAndSet(1, 2))) {
            throw new IllegalStateException("A failure that the test wants.");
        }
        return id;
    }

    /** A row for the sink. */
    public record Id(long id) {}

    private static void append(String path, long first, long end) throws Exception {
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(1);
        env.fromSequence(first, end - 1)
                .map(Id::new)
                .sinkTo(
                        ZarrSink.builder(Id.class)
                                .setPath(path)
                                .setOption("chunk.row", "384")
                                .build());
        env.execute();
    }
}

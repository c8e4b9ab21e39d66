package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The DataStream API from the builder to the table, which Lance's scanner reads back. */
public class LanceSinkITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(2)
                            .build());

    private static final DataType SCHEMA =
            DataTypes.ROW(
                    DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
                    DataTypes.FIELD("v", DataTypes.ARRAY(DataTypes.FLOAT())));

    /** A POJO. */
    public static class Item {
        public long id;
        public float[] v = new float[2];
    }

    /** An enum. */
    public enum Tier {
        FREE,
        PAID
    }

    /** A nested record. */
    public record Place(String city, int floor) {}

    /** A record with a field of each kind. */
    public record Order(
            long id,
            Tier tier,
            BigDecimal price,
            Instant at,
            Place to,
            List<Place> via,
            Map<String, Integer> counts) {}

    private final StreamExecutionEnvironment env =
            StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(2);
    private String path;

    @BeforeEach
    void choosePath(@TempDir Path directory) {
        path = directory.resolve("t.lance").toString();
    }

    private LanceSinkBuilder<Item> items() {
        return LanceSink.builder(Item.class).setPath(path).setVectorDimension("v", 2);
    }

    private void write(long from, long to, LanceSinkBuilder<Item> builder) throws Exception {
        env.fromSequence(from, to).map(new ReusedItem()).sinkTo(builder.build());
        env.execute();
    }

    private void assertHolds(long from, long to) throws Exception {
        assertThat(LanceTables.rows(path))
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.rangeClosed(from, to)
                                .mapToObj(
                                        id ->
                                                Map.<String, Object>of(
                                                        "id", id, "v", List.of((float) id, 0.5f)))
                                .toList());
    }

    private long dataFiles() throws IOException {
        try (Stream<Path> files = Files.list(Path.of(path, "data"))) {
            return files.count();
        }
    }

    @ParameterizedTest
    @CsvSource({"STREAMING,true", "STREAMING,false", "BATCH,false"})
    void aReusedPojoIsWrittenOnceInEveryMode(RuntimeExecutionMode mode, boolean checkpoints)
            throws Exception {
        env.setRuntimeMode(mode).getConfig().enableObjectReuse();
        if (checkpoints) {
            env.enableCheckpointing(50);
        }
        write(1, 1000, items());
        assertHolds(1, 1000);
        if (!checkpoints) {
            assertThat(LanceTables.versions(path)).hasSize(1);
        }
    }

    @Test
    void aRecordKeepsItsNestedValues() throws Exception {
        env.getConfig().enableObjectReuse();
        env.fromSequence(1, 2)
                .map(
                        id ->
                                id == 1
                                        ? new Order(
                                                id,
                                                Tier.PAID,
                                                new BigDecimal("1.25"),
                                                Instant.ofEpochSecond(1, 2),
                                                new Place("Oslo", 3),
                                                List.of(new Place(null, 4)),
                                                Map.of("k", 5))
                                        : new Order(id, null, null, null, null, null, null))
                .sinkTo(LanceSink.builder(Order.class).setPath(path).build());
        env.execute();

        Map<Object, Map<String, Object>> rows =
                LanceTables.rows(path).stream()
                        .collect(Collectors.toMap(row -> row.get("id"), row -> row));
        assertThat(rows.get(1L))
                .hasToString(
                        "{id=1, tier=PAID, price=1.250000000000000000, at=1000000002,"
                                + " to={city=Oslo, floor=3}, via=[{floor=4}], counts=[{key=k,"
                                + " value=5}]}");
        assertThat(rows.get(2L).values()).hasSize(7).containsOnly(2L, null);
    }

    @Test
    void rowsByPositionAndByNameAndRowDataMeetInOneTable() throws Exception {
        env.fromData(
                        Types.ROW(Types.LONG, Types.PRIMITIVE_ARRAY(Types.FLOAT)),
                        Row.of(1L, new float[] {1, 0.5f}))
                .sinkTo(
                        LanceSink.builder(Row.class)
                                .setPath(path)
                                .setSchema(SCHEMA)
                                .setVectorDimension("v", 2)
                                .build());
        env.execute();

        Row named = Row.withNames();
        named.setField("id", 2L);
        named.setField("v", List.of(2f, 0.5f));
        env.fromData(
                        Types.ROW_NAMED(
                                new String[] {"v", "id"}, Types.LIST(Types.FLOAT), Types.LONG),
                        named)
                .sinkTo(LanceSink.builder(Row.class).setPath(path).setSchema(SCHEMA).build());
        env.fromSequence(3, 4)
                .<RowData>map(
                        id -> GenericRowData.of(id, new GenericArrayData(new float[] {id, 0.5f})))
                .sinkTo(
                        LanceSink.builder()
                                .setPath(path)
                                .setSchema((RowType) SCHEMA.getLogicalType())
                                .build());
        env.execute();
        assertHolds(1, 4);
    }

    @Test
    void createInsistsOnANewTableAppendAddsAndOverwriteReplaces() throws Exception {
        write(1, 2, items().setWriteMode(WriteMode.CREATE));
        write(3, 4, items());
        assertHolds(1, 4);
        write(5, 6, items().setWriteMode(WriteMode.OVERWRITE));
        assertHolds(5, 6);

        env.fromSequence(7, 8)
                .map(new ReusedItem())
                .sinkTo(items().setWriteMode(WriteMode.CREATE).build());
        assertThatThrownBy(env::getStreamGraph).hasStackTraceContaining("exists");
    }

    @Test
    void buildRefusesASchemaThatDiffersFromTheTables() throws Exception {
        write(1, 2, items());
        assertThatThrownBy(() -> items().setVectorDimension("v", 3).build())
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll("'fields.v.dimension' is 3", "(2)");
        LanceSinkBuilder<Place> places = LanceSink.builder(Place.class).setPath(path);
        assertThatThrownBy(places::build).hasMessageContainingAll("'city'", "'floor'", "'id'");
    }

    @Test
    void theFileLimitsReachTheWriter() throws Exception {
        env.setParallelism(1);
        write(1, 10, items().setMaxRowsPerFile(4));
        assertThat(dataFiles()).isEqualTo(3);
        write(11, 20, items().setMaxBytesPerFile(new MemorySize(1)));
        assertThat(dataFiles()).isGreaterThan(4);
        assertHolds(1, 20);
    }

    @Test
    void atLeastOnceCheckpointsAreRefusedBeforeSubmission() {
        env.enableCheckpointing(1000, CheckpointingMode.AT_LEAST_ONCE);
        env.fromSequence(1, 2).map(new ReusedItem()).sinkTo(items().build());
        assertThatThrownBy(env::getStreamGraph)
                .hasStackTraceContaining("needs exactly-once checkpoints");
    }

    static Stream<Arguments> badRows() {
        return Stream.of(
                Arguments.of(Row.of(9L, new float[3]), "Column 'v'.* 2 .* 3"),
                Arguments.of(Row.of(null, new float[2]), "Column 'id'.*null"),
                Arguments.of(Row.of("9", new float[2]), "Column 'id'.*String"),
                Arguments.of(Row.ofKind(RowKind.DELETE, 9L, new float[2]), "DELETE"));
    }

    @ParameterizedTest
    @MethodSource("badRows")
    void aBadRowStopsTheJobForGoodAndCommitsNothing(Row bad, String message) {
        Configuration restartForEver =
                new Configuration()
                        .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                        .set(
                                RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS,
                                Integer.MAX_VALUE)
                        .set(PipelineOptions.OBJECT_REUSE, true);
        env.configure(restartForEver);
        env.fromSequence(1, 9)
                .map(id -> id == 9 ? bad : Row.of(id, new float[2]))
                .sinkTo(
                        LanceSink.builder(Row.class)
                                .setPath(path)
                                .setSchema(SCHEMA)
                                .setVectorDimension("v", 2)
                                .setMaxRowsPerFile(1)
                                .build());

        assertThat(
                        ExceptionUtils.findThrowable(
                                        catchThrowable(env::execute), UnrecoverableException.class)
                                .orElseThrow())
                .hasMessageFindingMatch(message);
        assertThat(Path.of(path, "_versions")).doesNotExist();
    }

    /** Emits the same object, with the same array, every time. */
    private static final class ReusedItem implements MapFunction<Long, Item> {
        private static final long serialVersionUID = 1L;
        private transient Item item;

        @Override
        public Item map(Long id) {
            item = item == null ? new Item() : item;
            item.id = id;
            item.v[0] = id;
            item.v[1] = 0.5f;
            return item;
        }
    }
}

package dev.featuresink.lance.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.faults.Faults;
import dev.featuresink.common.faults.ForwardingFormat;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.sink.Subtask;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.compaction.CompactionOptions;

/** Upserts against a map, with the table read by Lance's own scanner. */
class UpsertTest {
    private static final String COLUMNS = "n INT, name STRING, v BIGINT";
    private static final List<String> NAMES =
            List.of("", "a", "ab", "it's", "\"", "\\", "é", "e\u0301", "😀", "\0", "x' OR '1'='1");

    @TempDir Path directory;
    private LanceTestTable outside;
    private TableLocation table;

    @BeforeEach
    void choosePath() {
        outside = new LanceTestTable(directory);
        table = outside.location();
    }

    private List<String> rows() {
        return LanceTables.rows(outside.uri()).stream()
                .map(row -> row.values().toString())
                .toList();
    }

    /** With a few keys sorted at a time, so that they spill, merge and meet each other. */
    private DirectJob sorting(int heapKeys) throws IOException {
        RowType type = AllTypes.rowType(COLUMNS);
        return new DirectJob(
                new LanceFormat(
                                TableLoader.of(table),
                                new LayoutRequest(type, Map.of(), null),
                                new WriteLimits(70, 1L << 30, 8 << 20),
                                new PrimaryKey(type, List.of("name", "n")))
                        .in(Subtask.alone(), new KeySpace(directory, heapKeys)),
                WriteMode.APPEND);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void everyVersionIsTheMapThroughAbortsCompactionsAndOtherWriters(int seed) throws Exception {
        Random random = new Random(seed);
        Map<List<Object>, Long> model = new HashMap<>();
        long value = 0;
        try (DirectJob job = sorting(seed % 2 == 0 ? 16 : 1 << 18);
                ObjectStore store = table.openStore()) {
            for (int checkpoint = 0; checkpoint < 25; checkpoint++) {
                for (int left = 1 + random.nextInt(150); left > 0; left--) {
                    List<Object> key =
                            List.of(random.nextInt(20), NAMES.get(random.nextInt(NAMES.size())));
                    if (random.nextInt(4) == 0) {
                        job.delete(key.get(0), key.get(1), null);
                        model.remove(key);
                    } else {
                        job.put(key.get(0), key.get(1), ++value);
                        model.put(key, value);
                    }
                    if (random.nextInt(60) == 0) {
                        job.abortCheckpoint();
                    }
                }
                job.commit();
                assertThat(rows())
                        .containsExactlyInAnyOrderElementsOf(
                                model.entrySet().stream()
                                        .map(
                                                entry ->
                                                        List.of(
                                                                        entry.getKey().get(0),
                                                                        entry.getKey().get(1),
                                                                        entry.getValue())
                                                                .toString())
                                        .toList());
                switch (random.nextInt(7)) {
                    case 0 -> outside.compactAndCleanUp();
                    case 1 ->
                            new Compactor(
                                            TableLoader.of(table).loadOn(store),
                                            new CompactionRules(2, 10, 100, 1 << 30))
                                    .compactAll();
                    case 2 -> {
                        outside.change(dataset -> dataset.delete("n = 3"));
                        model.keySet().removeIf(key -> key.get(0).equals(3));
                    }
                    case 3 -> {
                        // Rows go, and come back.
                        long version = outside.version();
                        outside.change(dataset -> dataset.delete("n < 9"));
                        outside.restore(version);
                    }
                    default -> {}
                }
            }
            assertThat(new Audit(TableLoader.of(table).loadOn(store)).verify().problems())
                    .isEmpty();
            assertThat(new Audit(TableLoader.of(table).loadOn(store)).orphans()).isEmpty();
        }
    }

    @Test
    void keysThatSpillToDiskAreFoundAgain() throws Exception {
        RowType type = AllTypes.rowType("id BIGINT, v BIGINT");
        LanceFormat real =
                new LanceFormat(
                        TableLoader.of(table),
                        new LayoutRequest(type, Map.of(), null),
                        DirectJob.LIMITS,
                        new PrimaryKey(type, List.of("id")));
        try (DirectJob job = new DirectJob(real, WriteMode.APPEND)) {
            for (long round = 0; round < 3; round++) {
                for (long id = 0; id < 700_000; id += 1 + round) {
                    job.put(id, round);
                }
                job.put(0L, 9L).commit();
            }
        }
        assertThat(
                        outside.<List<Long>>with(
                                dataset ->
                                        Stream.of(
                                                        "true",
                                                        "v = 9",
                                                        "v = 2",
                                                        "v = 1 AND id % 2 = 0 AND id % 3 != 0")
                                                .map(dataset::countRows)
                                                .toList()))
                .containsExactly(700_000L, 1L, 233_333L, 233_333L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void rowsThatComeBackWithARestoreAreReplaced(boolean afterTheBarrier) throws Exception {
        try (DirectJob first = DirectJob.of(table, COLUMNS, "n")) {
            first.put(1, "a", 1L).put(2, "a", 1L).commit();
        }
        outside.change(dataset -> dataset.delete("n = 1"));
        try (DirectJob second = DirectJob.of(table, COLUMNS, "n")) {
            second.put(1, "b", 2L);
            if (afterTheBarrier) {
                second.abortCheckpoint();
            }
            outside.restore(1);
            second.commit();
        }
        assertThat(rows()).containsExactly("[2, a, 1]", "[1, b, 2]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"append", "compact", "upsert"})
    void aRivalCommitAtTheLastMomentMakesItFindTheRowsAgain(String rival) throws Exception {
        try (DirectJob appends = DirectJob.of(table, COLUMNS);
                DirectJob upserts = DirectJob.of(table, COLUMNS, "n")) {
            appends.put(1, "old", 1L)
                    .put(5, "old", 1L)
                    .abortCheckpoint()
                    .put(6, "old", 1L)
                    .commit();
            int tries =
                    upsertJustAfter(
                            () -> {
                                if (rival.equals("compact")) {
                                    outside.change(
                                            dataset ->
                                                    dataset.compact(
                                                            CompactionOptions.builder().build()));
                                } else {
                                    (rival.equals("append") ? appends : upserts)
                                            .put(2, "rival", 2L)
                                            .commit();
                                }
                            });

            assertThat(tries).isEqualTo(2);
            assertThat(rows())
                    .containsExactlyInAnyOrder(
                            "[1, ours, 3]", "[2, ours, 3]", "[5, old, 1]", "[6, old, 1]");
        }
    }

    @Test
    void aCommitIntoAVersionNumberThatACleanUpHasFreedIsNotTakenForDone() throws Exception {
        try (DirectJob appends = DirectJob.of(table, COLUMNS)) {
            appends.put(1, "old", 1L).abortCheckpoint().put(6, "old", 1L).commit();
        }
        assertThat(upsertJustAfter(outside::compactAndCleanUp)).isEqualTo(2);
        assertThat(rows()).containsExactlyInAnyOrder("[6, old, 1]", "[1, ours, 3]", "[2, ours, 3]");
    }

    /** The rival acts just before the first manifest is put. Returns how many were put. */
    private int upsertJustAfter(Faults.Fault rival) throws Exception {
        AtomicInteger tries = new AtomicInteger();
        RowType type = AllTypes.rowType(COLUMNS);
        SinkFormat racing =
                new ForwardingFormat(
                        new LanceFormat(
                                TableLoader.of(table),
                                new LayoutRequest(type, Map.of(), null),
                                DirectJob.LIMITS,
                                new PrimaryKey(type, List.of("n")))) {
                    @Override
                    public ObjectStore openStore() throws IOException {
                        return Hooks.around(
                                super.openStore(),
                                call -> {
                                    if (call.startsWith("putIfAbsent _versions")
                                            && tries.getAndIncrement() == 0) {
                                        assertThatCode(rival::strike).doesNotThrowAnyException();
                                    }
                                },
                                call -> {});
                    }
                };
        try (DirectJob job = new DirectJob(racing, WriteMode.APPEND)) {
            job.put(1, "ours", 3L).put(2, "ours", 3L).commit();
        }
        return tries.get();
    }

    @Test
    void aFileWhoseRowsAreAllReplacedAtOnceIsNoOrphan() throws Exception {
        try (DirectJob job = DirectJob.of(table, COLUMNS, "n");
                ObjectStore store = table.openStore()) {
            for (long value = 0; value < 2; value++) {
                job.put(1, "a", 9L).abortCheckpoint().put(1, "a", value).commit();
                assertThat(new Audit(TableLoader.of(table).loadOn(store)).orphans()).isEmpty();
            }
        }
        assertThat(rows()).containsExactly("[1, a, 1]");
    }

    @Test
    void everyKindOfKeyIsMatchedAsItIsStored() throws Exception {
        String columns =
                "b BOOLEAN, t TINYINT, money DECIMAL(20, 2), raw_bytes BYTES, `day` DATE, ts"
                        + " TIMESTAMP(0), a STRING, z STRING, v INT";
        try (DirectJob job =
                DirectJob.of(
                        table, columns, "b", "t", "money", "raw_bytes", "day", "ts", "a", "z")) {
            DecimalData money = AllTypes.decimal("1.50", 20, 2);
            job.put(
                            true,
                            (byte) 1,
                            money,
                            new byte[] {0},
                            7,
                            TimestampData.fromEpochMillis(1000),
                            "ab",
                            "c",
                            1)
                    .commit();
            job.put(
                    true,
                    (byte) 1,
                    money,
                    new byte[] {0},
                    7,
                    TimestampData.fromEpochMillis(1000),
                    "a",
                    "bc",
                    2);
            job.put(
                    false,
                    (byte) 1,
                    money,
                    new byte[] {0},
                    7,
                    TimestampData.fromEpochMillis(1000),
                    "ab",
                    "c",
                    3);
            job.put(
                            true,
                            (byte) 1,
                            money,
                            new byte[] {0},
                            7,
                            TimestampData.fromEpochMillis(1999),
                            "ab",
                            "c",
                            4)
                    .commit();
        }
        assertThat(LanceTables.rows(outside.uri()))
                .extracting(row -> row.get("v"))
                .containsExactly(2, 3, 4);
    }

    @Test
    void aNullKeyAndAKeyThatCannotBeComparedAreRefused() throws Exception {
        try (DirectJob job = DirectJob.of(table, COLUMNS, "n", "name")) {
            assertThatThrownBy(() -> job.delete(1, null, null))
                    .isInstanceOf(UnrecoverableException.class)
                    .hasMessageContaining("'name' is in the primary key");
        }
        assertThatThrownBy(() -> DirectJob.of(table, "f DOUBLE", "f"))
                .hasMessageContaining("can't be in the primary key");
        assertThatThrownBy(() -> DirectJob.of(table, "a ARRAY<INT>", "a"))
                .hasMessageContaining("can't be in the primary key");
        assertThatThrownBy(() -> DirectJob.of(table, COLUMNS, "nmae"))
                .hasMessageContaining("Did you mean 'name'?");
    }

    @ParameterizedTest
    @ValueSource(strings = {"False", "True"})
    void pylanceSeesUpsertsIntoItsIndexedTableWithNoMergeStep(String stableRowIds)
            throws Exception {
        Python.run(
                """
                import sys, lance, pyarrow as pa
                rows = pa.table({"id": [1, 2, 2, 3, 4, None], "v": [0] * 6})
                table = lance.write_dataset(rows, sys.argv[1], enable_stable_row_ids=%s)
                table.create_scalar_index("id", "BTREE")
                table.delete("id = 4")
                """
                        .formatted(stableRowIds),
                outside.uri());
        try (DirectJob job = DirectJob.of(table, "id BIGINT, v BIGINT", "id")) {
            job.put(2L, 1L).put(2L, 2L).delete(3L, null).commit();
            job.put(7L, 1L).delete(7L, null).commit();
        }
        assertThat(
                        Python.run(
                                        """
                                        import sys, lance
                                        table = lance.dataset(sys.argv[1])
                                        print(table.to_table().to_pydict(), table.to_table(filter="id = 2").to_pydict(), table.count_rows())
                                        table.optimize.compact_files()
                                        print(lance.dataset(sys.argv[1]).to_table().sort_by("id").to_pydict())
                                        """,
                                        outside.uri())
                                .lines())
                .containsExactly(
                        "{'id': [1, None, 2], 'v': [0, 0, 2]} {'id': [2], 'v': [2]} 3",
                        "{'id': [1, 2, None], 'v': [0, 2, 0]}");
    }
}

package dev.featuresink.lance.maintenance;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.source.SourceRun;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;

/** Compaction, indexes and expiry, with rivals and crashes at exact points. */
class MaintenanceTest {
    private static final CompactionRules RULES = new CompactionRules(4, 25, 1 << 20, 1 << 30);
    private static final Retention ONLY_THE_LATEST = new Retention(Duration.ZERO, 1);

    @TempDir Path directory;
    private LanceTestTable outside;
    private TableLocation table;
    private ObjectStore store;
    private DirectJob job;

    @BeforeEach
    void open() throws IOException {
        outside = new LanceTestTable(directory);
        table = outside.location();
        store = table.openStore();
        job = DirectJob.of(table, "id BIGINT, negated BIGINT", "id");
    }

    @AfterEach
    void close() throws Exception {
        IOUtils.closeAll(job, store);
    }

    private void put(long from, long to) throws Exception {
        for (long id = from; id < to; id++) {
            job.put(id, -id);
        }
        job.commit();
    }

    private List<Long> latestIds() {
        return LanceTables.rows(outside.uri()).stream()
                .map(row -> (Long) row.get("id"))
                .sorted()
                .toList();
    }

    private int fragments() {
        return outside.with(dataset -> dataset.getFragments().size());
    }

    private void assertSound() throws IOException {
        assertThat(new Audit(TableLoader.of(table).loadOn(store)).verify().problems()).isEmpty();
        assertThat(new Audit(TableLoader.of(table).loadOn(store)).orphans()).isEmpty();
    }

    @Test
    void subtasksShareTheGroupsAndTiersKeepFragmentsFew() throws Exception {
        List<Long> shares = new ArrayList<>(List.of(0L, 0L));
        for (int i = 0; i < 70; i++) {
            put(i, i + 1);
            for (int subtask = 0; subtask < 2; subtask++) {
                shares.set(
                        subtask,
                        shares.get(subtask)
                                + new Compactor(TableLoader.of(table).loadOn(store), RULES)
                                        .compactDue(subtask, 2, () -> false)
                                        .removed());
            }
        }
        assertThat(shares).allMatch(removed -> removed > 0);
        // 17 groups of single rows, 4 of those, and 1 of those.
        assertThat(shares.get(0) + shares.get(1)).isEqualTo(4 * (17 + 4 + 1));
        assertThat(fragments()).isEqualTo(4);
        assertThat(latestIds()).isEqualTo(ids(0, 70));
        assertSound();
    }

    @Test
    void upsertsThatLandDuringACompactionAreCarriedOver() throws Exception {
        put(0, 100);
        put(100, 200);
        put(200, 210);
        job.delete(3L, null).delete(150L, null).commit();
        AtomicInteger tries = new AtomicInteger();
        ObjectStore racing =
                Hooks.around(
                        store,
                        call -> {
                            if (call.startsWith("putIfAbsent _versions")
                                    && tries.incrementAndGet() <= 3) {
                                assertThatCode(
                                                () -> {
                                                    job.delete(2L * tries.get(), null)
                                                            .delete(150L + tries.get(), null);
                                                    put(200, 210);
                                                })
                                        .doesNotThrowAnyException();
                            }
                        },
                        call -> {});

        assertThat(
                        new Compactor(
                                        TableLoader.of(table).loadOn(racing),
                                        new CompactionRules(4, 25, 1 << 20, 1 << 30))
                                .compactAll())
                .isEqualTo(new Compactor.Result(2, 1));
        assertThat(tries).hasValue(4);
        assertThat(latestIds())
                .isEqualTo(
                        ids(0, 210).stream()
                                .filter(
                                        id ->
                                                !Set.of(2L, 3L, 4L, 6L, 150L, 151L, 152L, 153L)
                                                        .contains(id))
                                .toList());
        put(0, 210);
        assertThat(latestIds()).isEqualTo(ids(0, 210));
        assertSound();
    }

    @ParameterizedTest
    @ValueSource(strings = {"compaction", "restore", "column"})
    void aCompactionThatARivalHasOvertakenChangesNothing(String rival) throws Exception {
        put(0, 10);
        put(10, 20);
        outside.change(dataset -> dataset.delete("id = 1 OR id = 11"));
        AtomicInteger tries = new AtomicInteger();
        ObjectStore racing =
                Hooks.around(
                        store,
                        call -> {
                            if (call.startsWith("putIfAbsent _versions")
                                    && tries.getAndIncrement() == 0) {
                                switch (rival) {
                                    case "compaction" ->
                                            new Compactor(
                                                            TableLoader.of(table).loadOn(store),
                                                            RULES)
                                                    .compactAll();
                                    case "restore" -> outside.restore(2);
                                    default ->
                                            outside.change(
                                                    dataset ->
                                                            dataset.dropColumns(
                                                                    List.of("negated")));
                                }
                            }
                        },
                        call -> {});

        assertThat(
                        new Compactor(TableLoader.of(table).loadOn(racing), RULES)
                                .compactAll()
                                .removed())
                .isZero();
        assertThat(tries).hasValue(1);
        assertThat(latestIds()).hasSize(rival.equals("restore") ? 20 : 18).doesNotHaveDuplicates();
        assertSound();
    }

    @Test
    void aCrashBeforeAnyStorageCallOfARoundLeavesEveryVersionWhole() throws Exception {
        MaintenancePlan plan =
                new MaintenancePlan(
                        TableLoader.of(table),
                        Duration.ZERO,
                        new CompactionRules(2, 25, 1 << 20, 1 << 30),
                        List.of(),
                        1,
                        ONLY_THE_LATEST);
        boolean crashed = true;
        int rounds = 0;
        for (; crashed; rounds++) {
            if (rounds > 0) {
                new Maintenance(plan, plan.loader().loadOn(store), 0, 1).round(() -> false);
            }
            put(0, 2);
            put(1, 3);
            AtomicInteger left = new AtomicInteger(rounds);
            ObjectStore crashing =
                    Hooks.around(
                            store,
                            call -> {
                                if (!call.matches("(read|list|sizes).*")
                                        && left.getAndDecrement() <= 0) {
                                    throw new IOException("crash");
                                }
                            },
                            call -> {});
            Throwable failure =
                    catchThrowable(
                            () ->
                                    new Maintenance(plan, plan.loader().loadOn(crashing), 0, 1)
                                            .round(() -> false));
            crashed = left.get() < 0;
            assertThat(failure != null).isEqualTo(crashed);
            assertThat(new Audit(TableLoader.of(table).loadOn(store)).verify().problems())
                    .isEmpty();
            assertThat(latestIds()).isEqualTo(ids(0, 3));
        }
        assertThat(rounds).isGreaterThan(5);
    }

    @Test
    void expirySparesTagsYoungVersionsAndPendingFilesOfAnyAge() throws Exception {
        for (int i = 0; i < 6; i++) {
            put(i, i + 2);
        }
        outside.change(dataset -> dataset.tags().create("pinned", 2));
        Committable pending = job.put(99L, -99L).barrier();
        for (String name : pending.fileNames()) {
            Files.setLastModifiedTime(
                    Path.of(table.resolve("data/" + name)), FileTime.fromMillis(0));
        }
        Expiry expiry = new Expiry(TableLoader.of(table).loadOn(store));

        assertThat(expiry.expire(new Retention(Duration.ofHours(1), 1))).isZero();
        assertThat(expiry.expire(new Retention(Duration.ZERO, 3))).isEqualTo(2);
        assertThat(LanceTables.versions(outside.uri())).containsExactly(2L, 4L, 5L, 6L);
        job.commit(pending);
        new Compactor(TableLoader.of(table).loadOn(store), RULES).compactAll();
        expiry.expire(ONLY_THE_LATEST);
        assertThat(outside.history()).extracting(List::size).containsExactly(3, 8);
        outside.change(dataset -> dataset.tags().delete("pinned"));
        expiry.expire(ONLY_THE_LATEST);
        assertThat(store.list("data", "")).hasSize(1);
        assertThat(store.list("_transactions", "")).hasSize(1);
        assertSound();
    }

    @Test
    void expiryKeepsTheFilesThatARestoreBroughtBack() throws Exception {
        put(0, 5);
        put(0, 5);
        put(0, 5);
        outside.restore(1);
        new Expiry(TableLoader.of(table).loadOn(store)).expire(new Retention(Duration.ZERO, 2));

        assertThat(outside.history()).containsExactly(ids(0, 5), ids(0, 5));
        assertSound();
    }

    @Test
    void aStoppedJobLearnsOfARestoreThatHasExpired() throws Exception {
        put(0, 5);
        put(5, 10);
        outside.restore(1);
        outside.append(ids(100, 101));
        new Expiry(TableLoader.of(table).loadOn(store)).expire(ONLY_THE_LATEST);

        assertThat(outside.history()).hasSize(1);
        assertThatThrownBy(() -> put(10, 15)).hasMessageContaining("was restored");
    }

    @Test
    void anIndexIsBuiltOnceThereAreRowsAndStaysCurrentAndSmall() throws Exception {
        LayoutRequest request =
                new LayoutRequest(
                        AllTypes.rowType("id BIGINT, v ARRAY<FLOAT>"),
                        Map.of("v", new ColumnOptions(4, false, false, null)),
                        null);
        TableLocation vectors = DirectJob.at(directory.resolve("vectors"));
        MaintenancePlan plan =
                new MaintenancePlan(
                        TableLoader.of(vectors),
                        Duration.ZERO,
                        RULES,
                        List.of(new IndexSpec("v", IndexSpec.Kind.IVF_PQ, null)),
                        300,
                        ONLY_THE_LATEST);
        Random random = new Random(1);
        try (DirectJob writer = DirectJob.of(vectors, request, DirectJob.LIMITS, "id");
                ObjectStore files = vectors.openStore()) {
            Maintenance maintenance = new Maintenance(plan, plan.loader().loadOn(files), 0, 1);
            for (int round = 0; round < 14; round++) {
                for (long i = 0; i < 200; i++) {
                    writer.put(
                            round % 3 * 200 + i,
                            new float[] {
                                random.nextFloat(), random.nextFloat(), random.nextFloat(), 1
                            });
                }
                writer.commit();
                maintenance.round(() -> false);
                List<String> indexes =
                        LanceTables.with(vectors.toString(), Map.of(), Dataset::listIndexes);
                assertThat(indexes.isEmpty()).isEqualTo(round == 0);
            }
            long version = LanceTables.with(vectors.toString(), Map.of(), Dataset::version);
            maintenance.round(() -> false);
            assertThat(LanceTables.versions(vectors.toString()))
                    .as("after an idle round")
                    .containsExactly(version);
            assertThat(new Audit(TableLoader.of(vectors).loadOn(files)).orphans()).isEmpty();
        }
        JsonNode figures =
                new ObjectMapper()
                        .valueToTree(
                                LanceTables.with(
                                        vectors.toString(),
                                        Map.of(),
                                        dataset -> dataset.getIndexStatistics("v_idx")));
        assertThat(figures.get("num_unindexed_rows").asLong()).isZero();
        assertThat(
                        figures.get("indices").findValues("size").stream()
                                .mapToLong(JsonNode::asLong)
                                .sum())
                .isBetween(600L, 1200L);
    }

    @Test
    void anIndexThatPylanceMadeOutlivesCompactionsAndStaysCurrent() throws Exception {
        Python.run(
                """
                import sys, lance, numpy as np, pyarrow as pa
                rows = pa.table({"id": range(600), "v": pa.FixedSizeListArray.from_arrays(np.random.rand(2400).astype("f4"), 4)})
                lance.write_dataset(rows, sys.argv[1], max_rows_per_file=150).create_index("v", "IVF_PQ", name="theirs", num_partitions=2, num_sub_vectors=2)
                """,
                outside.uri());
        Maintenance maintenance =
                new Maintenance(
                        new MaintenancePlan(
                                TableLoader.of(table), Duration.ZERO, RULES, List.of(), 1, null),
                        TableLoader.of(table).loadOn(store),
                        0,
                        1);
        Random random = new Random(1);
        try (DirectJob writer = DirectJob.of(table, "id BIGINT, v ARRAY<FLOAT>", "id")) {
            for (int round = 0; round < 12; round++) {
                maintenance.round(() -> false);
                for (int i = 0; i < 150; i++) {
                    writer.put(
                            (long) random.nextInt(600),
                            new float[] {
                                random.nextFloat(), random.nextFloat(), random.nextFloat(), 1
                            });
                }
                writer.commit();
            }
        }
        maintenance.round(() -> false);

        assertThat(maintenance.fragmentsCompacted).hasValueGreaterThan(6);
        JsonNode figures =
                new ObjectMapper()
                        .valueToTree(outside.with(dataset -> dataset.getIndexStatistics("theirs")));
        assertThat(figures.get("num_unindexed_rows").asLong()).isZero();
        assertThat(figures.at("/indices/0/sub_index/num_sub_vectors").asInt()).isEqualTo(2);
    }

    @Test
    void compactionKeepsEveryType() throws Exception {
        List<RowType.RowField> safe =
                new ArrayList<>(
                        AllTypes.rowType(
                                        "id INT, image BYTES, tags ARRAY<STRING>, point ROW<x INT,"
                                                + " y STRING>")
                                .getFields());
        TableLocation blobs = DirectJob.at(directory.resolve("blobs"));
        LayoutRequest request =
                new LayoutRequest(
                        new RowType(safe),
                        Map.of("image", new ColumnOptions(null, false, true, null)),
                        null);
        try (DirectJob writer = DirectJob.of(blobs, request, DirectJob.LIMITS);
                ObjectStore files = blobs.openStore()) {
            writer.put(1, new byte[] {1, 2}, AllTypes.array(AllTypes.text("a"), null), null)
                    .put(2, null, null, AllTypes.row(null, AllTypes.text("y")))
                    .commit();
            writer.put(3, new byte[] {3}, AllTypes.array(), AllTypes.row(1, null)).commit();
            Scan scan =
                    new Scan(
                            TableLoader.of(blobs),
                            request.rowType(),
                            VersionChoice.LATEST,
                            null,
                            Long.MAX_VALUE,
                            false,
                            null);
            RowDataSerializer binary = new RowDataSerializer(request.rowType());
            List<BinaryRowData> before =
                    new SourceRun(scan, 9)
                            .readAll().stream().map(row -> binary.toBinaryRow(row).copy()).toList();

            assertThat(
                            new Compactor(TableLoader.of(blobs).loadOn(files), RULES)
                                    .compactAll()
                                    .added())
                    .isEqualTo(1);
            assertThat(
                            new SourceRun(scan, 9)
                                    .readAll().stream().map(row -> binary.toBinaryRow(row).copy()))
                    .isEqualTo(before)
                    .hasSize(3);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    maintenance.interval | 1 s | no effect without 'maintenance.compaction.enabled'
                    maintenance.compaction.min-fragments | 3 | no effect without 'maintenance.compaction.enabled'
                    maintenance.index.id.metric | l2 | no effect without 'maintenance.index.id.type'
                    maintenance.index.id.type | full_text | can't have an index of the type full_text
                    maintenance.index.ids.type | btree | Did you mean 'id'?
                    maintenance.compaction.deleted-percent | 101 | from 1 to 100
                    """)
    void anOptionThatWouldDoNothingIsRefused(String key, String value, String message) {
        assertThatThrownBy(
                        () ->
                                LanceSink.builder()
                                        .setPath(table.toString())
                                        .setSchema(AllTypes.rowType("id INT"))
                                        .setOption(key, value)
                                        .build())
                .hasMessageContaining(message);
    }
}

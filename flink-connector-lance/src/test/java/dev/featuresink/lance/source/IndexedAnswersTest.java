package dev.featuresink.lance.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.SearchOptions;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.filter.Operand;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.lookup.AsyncKeyLookup;
import dev.featuresink.lance.lookup.KeyLookup;
import dev.featuresink.lance.lookup.NearestSearch;
import dev.featuresink.lance.lookup.RefreshPolicy;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;
import org.lance.compaction.CompactionOptions;
import org.lance.index.OptimizeOptions;
import org.lance.ipc.FullTextQuery;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;

/**
 * No index changes an answer. The assertions on {@link #byLanceAlone} that expect wrong rows fail
 * once an upgrade of Lance makes a safeguard needless.
 */
class IndexedAnswersTest {
    private static final RowType ID =
            new RowType(List.of(new RowType.RowField("id", new BigIntType())));
    private static final RefreshPolicy PROBING = new RefreshPolicy(Duration.ZERO, 0);
    private static final String OLD = "(`c` = 'old')";

    @TempDir static Path directory;

    @BeforeAll
    static void pylanceWritesTheTables() throws Exception {
        Python.run(
                """
                import os, shutil, sys, lance, numpy as np, pyarrow as pa
                os.chdir(sys.argv[1])
                def write(name, columns, **more):
                    return lance.write_dataset(pa.table(columns), name, **more)
                def vectors(values):
                    return pa.FixedSizeListArray.from_arrays(pa.array(np.ravel(values), pa.float32()), 4)

                write("used", {"id": range(7), "c": ["old"] * 7}).create_scalar_index("c", "BTREE")
                write("limit", {"id": range(7), "c": ["old"] * 7, "n": [0] * 4 + [1] * 3}).create_scalar_index("c", "BTREE")

                for kind in ["ZONEMAP", "BLOOMFILTER"]:
                    table = write(kind, {"id": range(40), "c": ["old" if i // 10 % 2 else "new" for i in range(40)]}, max_rows_per_file=10)
                    table.delete("id % 10 < 3")
                    table.create_scalar_index("c", kind)

                # Row 1 changes from 'old' to 'new'.
                for kind in ["BITMAP", "BTREE", "INVERTED"]:
                    for how in ["rewritten", "stable", "hidden"]:
                        name = f"{kind}-{how}"
                        table = write(name, {"id": range(6), "c": ["x", "old", "x", "x", "old", "x"], "n": range(6)}, max_rows_per_file=3, enable_stable_row_ids=how == "stable")
                        table.create_scalar_index("c", kind, name="theirs")
                        if how == "stable":
                            table.update({"c": "'new'"}, "id = 1")
                        else:
                            table.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [1], "c": ["new"]}))
                        if how == "hidden" and kind == "BITMAP":
                            table.optimize.optimize_indices()
                            table.optimize.compact_files()
                        shutil.copytree(name, name + "-copy")

                table = write("appended", {"id": range(3), "c": ["x", "old", "x"]}, enable_stable_row_ids=True)
                table.create_scalar_index("c", "INVERTED", name="theirs")
                write("appended", {"id": [3], "c": ["old"]}, mode="append")

                # Row 1 moves far away.
                values = np.random.default_rng(1).random((600, 4))
                values[1] = [9, 0, 0, 0]
                for how in ["plain", "rewritten", "stable", "deferred"]:
                    name = f"vectors-{how}"
                    table = write(name, {"id": range(600), "v": vectors(values), "n": range(600)}, max_rows_per_file=200, enable_stable_row_ids=how == "stable")
                    table.create_index("v", "IVF_PQ" if how in ["plain", "deferred"] else "IVF_FLAT", metric="cosine", num_partitions=1, num_sub_vectors=4)
                    if how == "rewritten":
                        table.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [1], "v": vectors([-9, 0, 0, 0])}))
                    elif how == "stable":
                        table.update({"v": "[-9.0, 0.0, 0.0, 0.0]"}, "id = 1")
                    shutil.copytree(name, name + "-copy")

                random = np.random.default_rng(2)
                def rows(start, count):
                    column = lambda: [None if value == 9 else int(value) for value in random.integers(0, 10, count)]
                    return {"id": range(start, start + count), "a": column(), "b": column(), "n": column()}
                table = write("random", rows(0, 9000), max_rows_per_file=2000)
                table.delete("id % 7 = 0 or id between 2000 and 3999")
                table.create_scalar_index("a", "BTREE")
                table.create_scalar_index("b", "BITMAP")
                table.update({"a": "a + 1", "b": "NULL"}, "id % 50 = 1")
                write("random", rows(9000, 500), mode="append")
                """,
                directory.toString());
    }

    @Test
    void aLimitCountsOnlyRowsThatMeetTheWholeFilter() throws Exception {
        String filter = "(" + OLD + " AND (`n` = 1))";

        assertThat(ids(scan("limit").where(filter).limitTo(3))).containsExactly(4L, 5L, 6L);
        assertThat(byLanceAlone("limit", new ScanOptions.Builder().filter(filter).limit(3)))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ZONEMAP", "BLOOMFILTER"})
    void anIndexOfAnotherKindIsNotUsed(String table) throws Exception {
        assertThat(byLanceAlone(table, new ScanOptions.Builder().filter(OLD))).hasSize(8);

        assertThat(oldRows(table)).hasSize(14);
    }

    @ParameterizedTest
    @ValueSource(strings = {"BITMAP-rewritten", "BITMAP-stable", "BITMAP-hidden"})
    void entriesThatSomeoneElseRevivedGiveNoRows(String name) throws Exception {
        String table = name + "-copy";
        change(table, dataset -> dataset.optimizeIndices(OptimizeOptions.builder().build()));
        assertThat(byLanceAlone(table, new ScanOptions.Builder().filter(OLD))).contains(1L);

        assertThat(ids(scan(table).where("(NOT " + OLD + ")"))).contains(1L).hasSize(5);
        assertThat(ids(scan(table).where("(`c` <> 'old')"))).contains(1L).hasSize(5);
        assertThat(oldRows(table)).containsExactly(4L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"BITMAP-rewritten", "BITMAP-stable", "BTREE-rewritten", "BTREE-stable"})
    void maintenanceRebuildsAScalarIndexWithOldEntries(String table) throws Exception {
        assertThat(maintain(table)).containsExactly("theirs");

        assertThat(byLanceAlone(table, new ScanOptions.Builder().filter(OLD))).containsExactly(4L);
        assertThat(byLanceAlone(table, new ScanOptions.Builder().filter("c = 'new'")))
                .containsExactly(1L);
        assertThat(maintain(table)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"INVERTED-rewritten", "INVERTED-stable"})
    void maintenanceLeavesAnIndexWithOldEntriesAndUnknownSettings(String table) throws Exception {
        assertThat(maintain(table)).isEmpty();

        change(table, dataset -> assertThat(dataset.listIndexes()).containsExactly("theirs"));
    }

    @Test
    void maintenanceStillAddsAppendedRowsWithStableIds() throws Exception {
        assertThat(maintain("appended")).containsExactly("theirs");

        assertThat(
                        byLanceAlone(
                                "appended",
                                new ScanOptions.Builder()
                                        .fullTextQuery(FullTextQuery.match("old", "c"))))
                .containsExactlyInAnyOrder(1L, 3L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"vectors-rewritten", "vectors-stable"})
    void aChangedVectorIsNotFoundWhereItWas(String table) throws Exception {
        String spoilt = table + "-copy";
        change(spoilt, dataset -> dataset.optimizeIndices(OptimizeOptions.builder().build()));
        assertThat(byLanceAlone(spoilt, nearTheOldVector())).contains(1L);
        List<Long> exact = idsOf(search(table, false));

        assertThat(exact).hasSize(3).doesNotContain(1L);
        assertThat(idsOf(search(spoilt, true))).isEqualTo(exact);
        assertThat(maintain(table)).isEmpty();
        assertThat(maintain(table, new IndexSpec("v", IndexSpec.Kind.HNSW, null)))
                .containsExactly("v_idx");
        assertThat(byLanceAlone(table, nearTheOldVector())).hasSize(3).doesNotContain(1L);
    }

    @Test
    void aSearchIsRightAfterACompactionThatDefersRemapping() throws Exception {
        String table = "vectors-deferred";
        List<Long> exact = idsOf(search(table, false));
        change(
                table,
                dataset ->
                        dataset.compact(
                                CompactionOptions.builder().withDeferIndexRemap(true).build()));

        assertThat(idsOf(search(table, true))).isEqualTo(exact);
        assertThat(maintain(table)).isEmpty();
        assertThatThrownBy(() -> byLanceAlone(table, nearTheOldVector()))
                .hasStackTraceContaining("fragment");
    }

    @Test
    void anIndexChangesNeitherTheMetricNorTheScaleOfScores() throws Exception {
        List<RowData> exact = search("vectors-plain", false);
        List<RowData> indexed = search("vectors-plain", true);

        assertThat(indexed.get(2).getDouble(1))
                .isCloseTo(exact.get(2).getDouble(1), Offset.offset(0.003));
    }

    /** A filter, and the rows for which it is true. */
    private record Condition(String text, Predicate<Map<String, Object>> holds) {}

    @Test
    void btreesAndBitmapsAgreeWithAModelBeforeAndAfterMaintenance() throws Exception {
        Random random = new Random(1);
        List<Map<String, Object>> all = LanceTables.rows(location("random").toString());
        for (int round = 0; round < 2; round++) {
            try (OpenVersion table =
                    TableLoader.of(location("random")).open(VersionChoice.LATEST)) {
                for (int i = 0; i < 60; i++) {
                    Condition condition = condition(random, 2);
                    assertThat(table.queries().count(condition.text()))
                            .as(condition.text())
                            .isEqualTo(all.stream().filter(condition.holds()).count());
                }
            }
            assertThat(maintain("random")).hasSize(round == 0 ? 2 : 0);
        }
    }

    @Test
    void aTrustedIndexIsUsed() throws Exception {
        String table = "used";
        try (ObjectStore store = location(table).openStore()) {
            store.deleteTree("_indices");
        }

        assertThatThrownBy(() -> ids(scan(table).where(OLD))).hasStackTraceContaining("_indices");
        assertThat(ids(scan(table).where("(`id` = 4)"))).containsExactly(4L);
    }

    private static Condition condition(Random random, int depth) {
        if (depth > 0 && random.nextInt(4) > 0) {
            Condition left = condition(random, depth - 1);
            Condition right = condition(random, depth - 1);
            return random.nextBoolean()
                    ? new Condition(
                            Operand.join("AND", List.of(left.text(), right.text())),
                            left.holds().and(right.holds()))
                    : new Condition(
                            Operand.join("OR", List.of(left.text(), right.text())),
                            left.holds().or(right.holds()));
        }
        String column = List.of("a", "a", "b", "b", "n").get(random.nextInt(5));
        String sign = List.of("=", "<", "<=", ">", ">=", "<>", "IS").get(random.nextInt(7));
        long value = random.nextInt(11) - 1;
        return sign.equals("IS")
                ? new Condition("(`" + column + "` IS NULL)", row -> row.get(column) == null)
                : new Condition(
                        "(`%s` %s %d)".formatted(column, sign, value),
                        row ->
                                row.get(column) instanceof Long stored
                                        && sign.contains(
                                                stored < value ? "<" : stored > value ? ">" : "="));
    }

    /** The rows with 'old', on which a scan, a lookup, a count and a deletion must agree. */
    private static List<Long> oldRows(String table) throws Exception {
        List<Long> scanned = ids(scan(table).where(OLD));
        KeyLookup lookup =
                new KeyLookup(
                        scan(table),
                        PROBING,
                        new RowType(List.of(new RowType.RowField("c", VarCharType.STRING_TYPE))));
        assertThat(idsOf(lookup.lookup(GenericRowData.of(StringData.fromString("old")))))
                .containsExactlyInAnyOrderElementsOf(scanned);
        lookup.close();
        AsyncKeyLookup batched =
                new AsyncKeyLookup(
                        scan(table).project(AllTypes.rowType("id BIGINT, c STRING")),
                        PROBING,
                        AllTypes.rowType("c STRING"));
        batched.open(new FunctionContext(null));
        assertThat(
                        idsOf(
                                batched.asyncLookup(GenericRowData.of(StringData.fromString("old")))
                                        .get()))
                .containsExactlyInAnyOrderElementsOf(scanned);
        batched.close();
        assertThat(ids(scan(table).where(OLD).count(ID))).containsExactly((long) scanned.size());

        List<Long> others = new ArrayList<>(ids(scan(table)));
        others.removeAll(scanned);
        try (OpenVersion open = TableLoader.of(location(table)).open(VersionChoice.LATEST)) {
            open.queries().delete(OLD);
        }
        assertThat(ids(scan(table))).isEqualTo(others);
        return scanned;
    }

    private static List<RowData> search(String table, boolean usesIndex) throws IOException {
        NearestSearch search =
                new NearestSearch(
                        scan(table),
                        PROBING,
                        new SearchOptions(null, 20, null, null, usesIndex),
                        new RowType.RowField("v", new ArrayType(new FloatType())),
                        null);
        try {
            return List.copyOf(
                    search.vectorSearch(
                            3, GenericRowData.of(new GenericArrayData(new float[] {9, 0, 0, 0}))));
        } finally {
            search.close();
        }
    }

    private static ScanOptions.Builder nearTheOldVector() {
        return new ScanOptions.Builder()
                .nearest(
                        new Query.Builder()
                                .setColumn("v")
                                .setKey(new float[] {9, 0, 0, 0})
                                .setK(3)
                                .setUseIndex(true)
                                .build());
    }

    private static List<String> maintain(String table, IndexSpec... own) throws IOException {
        try (ObjectStore store = location(table).openStore()) {
            return new Indexer(TableLoader.of(location(table)).loadOn(store))
                    .update(List.of(own), 1);
        }
    }

    private static void change(String table, Consumer<Dataset> change) {
        LanceTables.with(
                location(table).toString(),
                Map.of(),
                dataset -> {
                    change.accept(dataset);
                    return Optional.empty();
                });
    }

    /** What any other reader of the table gets. */
    private static List<Long> byLanceAlone(String table, ScanOptions.Builder scan) {
        List<Long> ids = new ArrayList<>();
        change(
                table,
                dataset -> {
                    try (var scanner = dataset.newScan(scan.build());
                            ArrowReader batches = scanner.scanBatches()) {
                        while (batches.loadNextBatch()) {
                            VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                            for (int i = 0; i < batch.getRowCount(); i++) {
                                ids.add((Long) batch.getVector("id").getObject(i));
                            }
                        }
                    } catch (Exception e) {
                        throw new IllegalStateException(e);
                    }
                });
        return ids;
    }

    private static TableLocation location(String table) {
        return TableLocation.of(directory.resolve(table).toString(), Map.of());
    }

    private static Scan scan(String table) {
        return new Scan(
                TableLoader.of(location(table)),
                ID,
                VersionChoice.LATEST,
                null,
                Long.MAX_VALUE,
                false,
                null);
    }

    private static List<Long> ids(Scan scan) throws Exception {
        return idsOf(new SourceRun(scan, Integer.MAX_VALUE).readAll());
    }

    private static List<Long> idsOf(Collection<RowData> rows) {
        return rows.stream().map(row -> row.getLong(0)).toList();
    }
}

package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.commit.Change;
import dev.featuresink.lance.commit.Publisher;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.Metric;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.NewFragment;
import dev.featuresink.lance.format.UpdateRecord;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.OptimizeOptions;
import org.roaringbitmap.RoaringBitmap;

/** Indexes give the new values after an UPDATE, and never the old ones. */
class UpdateIndexesTest {
    private static final String SET = "b BIGINT, m BIGINT, s STRING, e ARRAY<FLOAT>";
    private static final long ADDED = 100_000;
    private static final List<IndexSpec> INDEXES =
            List.of(
                    new IndexSpec("id", IndexSpec.Kind.BTREE, null),
                    new IndexSpec("b", IndexSpec.Kind.BTREE, null),
                    new IndexSpec("m", IndexSpec.Kind.BITMAP, null),
                    new IndexSpec("s", IndexSpec.Kind.FULL_TEXT, null),
                    new IndexSpec("e", IndexSpec.Kind.HNSW, Metric.COSINE));

    @TempDir Path table;

    private static float[] vectorOf(long value) {
        SplittableRandom random = new SplittableRandom(value);
        float[] vector = new float[8];
        for (int i = 0; i < vector.length; i++) {
            vector[i] = random.nextFloat() - 0.5f;
        }
        return vector;
    }

    @BeforeEach
    void writeTwoFragments() throws Exception {
        try (DirectJob job =
                DirectJob.of(
                        DirectJob.at(table),
                        new LayoutRequest(
                                AllTypes.rowType("id BIGINT, " + SET),
                                Map.of("e", new ColumnOptions(8, false, false, null)),
                                null),
                        DirectJob.LIMITS)) {
            for (long id = 0; id < 600; id++) {
                job.put(id, id, id, "w" + id, vectorOf(id));
                if (id % 300 == 299) {
                    job.commit();
                }
            }
        }
    }

    private void buildIndexes() throws IOException {
        try (LanceTable stored = Tables.open(table)) {
            for (IndexSpec index : INDEXES) {
                assertThat(new Indexer(stored).build(index, 1)).isTrue();
            }
        }
    }

    private DirectUpdate updateUpTo(long last) throws IOException {
        return DirectUpdate.update(
                DirectJob.at(table),
                "id BIGINT",
                SET,
                row -> {
                    long value = row.getLong(0) + ADDED;
                    return row.getLong(0) > last
                            ? null
                            : GenericRowData.of(
                                    value,
                                    value,
                                    StringData.fromString("w" + value),
                                    new GenericArrayData(vectorOf(value)));
                });
    }

    /**
     * For the old and then the new value of row 5, whether each of the four indexes finds that row.
     */
    private List<String> foundByPylance() throws Exception {
        return Python.run(
                        """
                        import json, sys, lance
                        table = lance.dataset(sys.argv[1])
                        for value, vector in [(5, sys.argv[2]), (100005, sys.argv[3])]:
                            queries = [dict(filter=f"b = {value}"), dict(filter=f"m = {value}"), dict(full_text_query=f"w{value}"),
                                       dict(nearest=dict(column="e", q=json.loads(vector), k=1))]
                            print([5 in table.to_table(**query)["id"].to_pylist() for query in queries])
                        """,
                        table.toString(),
                        Arrays.toString(vectorOf(5)),
                        Arrays.toString(vectorOf(5 + ADDED)))
                .lines()
                .toList();
    }

    @ParameterizedTest
    @ValueSource(longs = {5, 600})
    void indexesOnTheSetColumnsAreBuiltAnewAndUsed(long lastUpdated) throws Exception {
        buildIndexes();
        String untouched = Tables.latest(table).indexDirectories().get(0);

        updateUpTo(lastUpdated).commit();
        Tables.withLance(
                table, dataset -> dataset.optimizeIndices(OptimizeOptions.builder().build()));

        assertThat(foundByPylance())
                .containsExactly("[False, False, False, False]", "[True, True, True, True]");
        assertThat(Tables.latest(table).indexes())
                .hasSize(INDEXES.size())
                .allSatisfy(
                        (name, segments) ->
                                assertThat(segments).containsExactly(RoaringBitmap.bitmapOf(0, 1)));
        assertThat(Tables.latest(table).indexDirectories()).contains(untouched);
        try (LanceTable stored = Tables.open(table);
                OpenVersion open = stored.openLatest()) {
            assertThat(open.queries().trustsIndexOn("e")).isTrue();
            assertThat(open.queries().count("m = 5")).isZero();
            assertThat(open.queries().count("m = 100005")).isOne();
        }
        Tables.withLance(
                table,
                dataset ->
                        assertThat(dataset.getIndexStatistics("e_idx").toString())
                                .contains("IVF_HNSW_SQ", "metric_type=cosine"));
    }

    @Test
    void aFailoverBetweenTheCommitAndTheIndexesStillBuildsThem() throws Exception {
        buildIndexes();
        DirectUpdate update = updateUpTo(600);
        ObjectStore failing =
                Hooks.around(
                        DirectJob.at(table).openStore(),
                        call -> {
                            if (call.equals("list data")) {
                                throw new IOException("cut off");
                            }
                        },
                        call -> {});
        assertThatThrownBy(() -> update.commitOn(failing))
                .hasMessageContaining("was committed as version 8, so don't run it again");
        assertThat(Tables.latest(table).indexes()).doesNotContainKey("e_idx");

        update.commit();

        assertThat(Tables.latest(table).indexes())
                .containsEntry("e_idx", List.of(RoaringBitmap.bitmapOf(0, 1)));
    }

    @Test
    void anIndexThatWasBuiltFromTheOldValuesIsRefused() throws Exception {
        try (LanceTable stored = Tables.open(table);
                OpenVersion old = stored.openLatest();
                OpenVersion alsoOld = stored.openLatest()) {
            updateUpTo(5).commit();

            assertThatThrownBy(() -> INDEXES.get(1).build(old, "b_idx", 600))
                    .hasMessageContaining("commit conflict");
            assertThat(INDEXES.get(0).build(alsoOld, "id_idx", 600)).isTrue();
        }
    }

    /**
     * When this fails, Lance checks the fields of an update itself, and {@code asReplacement} is
     * needless.
     */
    @Test
    void afterItsOwnKindOfUpdateLanceTakesAnIndexOfOldValues() throws Exception {
        try (LanceTable stored = Tables.open(table);
                OpenVersion old = stored.openLatest()) {
            // A row of the other fragment is deleted too, so the transaction remains an update.
            Manifest base = old.manifest();
            NewFragment columns = updateUpTo(5).patches().get(0).columnFiles().get(0);
            new Publisher(stored)
                    .publish(
                            new Change.UpdateRows(
                                    base,
                                    Map.of(0, columns),
                                    Map.of(0, RoaringBitmap.bitmapOfRange(0, 6)),
                                    Map.of(base.fragments().get(1), RoaringBitmap.bitmapOf(0)),
                                    List.of(),
                                    new UpdateRecord("", false, 6, 0)))
                    .orThrow();
            INDEXES.get(1).build(old, "b_idx", 600);
        }

        Tables.withLance(table, dataset -> assertThat(dataset.countRows("b = 5")).isOne());
    }
}

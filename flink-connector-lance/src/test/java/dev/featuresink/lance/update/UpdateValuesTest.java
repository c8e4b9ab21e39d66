package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an UPDATE writes, for columns of every kind. */
class UpdateValuesTest {
    @TempDir Path table;

    private DirectJob job(String columns, Map<String, ColumnOptions> options) throws IOException {
        return DirectJob.of(
                DirectJob.at(table),
                new LayoutRequest(AllTypes.rowType(columns), options, null),
                DirectJob.LIMITS);
    }

    private long bytesOnDisk() throws IOException {
        try (Stream<Path> files = Files.walk(table)) {
            return files.filter(Files::isRegularFile)
                    .mapToLong(file -> file.toFile().length())
                    .sum();
        }
    }

    private static float[] vectorOf(long seed) {
        Random random = new Random(seed);
        float[] vector = new float[32];
        for (int i = 0; i < vector.length; i++) {
            vector[i] = random.nextFloat();
        }
        return vector;
    }

    /** The values are random, so that compression can't hide a rewritten column. */
    @Test
    void aBackfillWritesAtMostAFifthMoreThanItsColumn() throws Exception {
        int rows = 40_000;
        try (DirectJob job =
                job(
                        "id BIGINT, score DOUBLE, v ARRAY<FLOAT>",
                        Map.of("v", new ColumnOptions(32, false, false, null)))) {
            for (long id = 0; id < rows; id++) {
                job.put(id, null, vectorOf(id));
                if (id % 10_000 == 9_999) {
                    job.commit();
                }
            }
        }
        Random random = new Random(1);
        long before = bytesOnDisk();
        DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        "score DOUBLE",
                        row -> GenericRowData.of(random.nextDouble()))
                .commit();
        long between = bytesOnDisk();
        DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        "v ARRAY<FLOAT>",
                        row -> GenericRowData.of(new GenericArrayData(vectorOf(-row.getLong(0)))))
                .commit();

        double numbers = (between - before) / (8.0 * rows);
        double vectors = (bytesOnDisk() - between) / (128.0 * rows);

        assertThat(numbers).isBetween(0.8, 1.2);
        assertThat(vectors).isBetween(0.8, 1.2);
    }

    @Test
    void aDeclaredTypeDoesNotCutTheRowsThatAreLeftAlone() throws Exception {
        TimestampData fine = TimestampData.fromEpochMillis(1000, 123_000);
        try (DirectJob job = job("id BIGINT, r ROW<a STRING, ts ARRAY<TIMESTAMP(6)>>", Map.of())) {
            for (long id = 0; id < 2; id++) {
                job.put(
                        id,
                        GenericRowData.of(
                                StringData.fromString("old"),
                                new GenericArrayData(new Object[] {fine})));
            }
            job.commit();
        }
        String declared = "r ROW<ts ARRAY<TIMESTAMP(3)>, a STRING>";
        RowData value =
                new RowDataSerializer(AllTypes.rowType(declared))
                        .toBinaryRow(
                                GenericRowData.of(
                                        GenericRowData.of(
                                                new GenericArrayData(
                                                        new Object[] {
                                                            TimestampData.fromEpochMillis(2001),
                                                            null
                                                        }),
                                                StringData.fromString("new"))));

        DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        declared,
                        row -> row.getLong(0) == 1 ? value : null)
                .commit();

        assertThat(Tables.rows(table))
                .containsExactly(
                        "[0, {a=old, ts=[1970-01-01T00:00:01.000123]}]",
                        "[1, {a=new, ts=[1970-01-01T00:00:02.001, null]}]");
    }

    @Test
    void blobsAreUpdatedAndFollowACompaction() throws Exception {
        try (DirectJob job =
                job(
                        "id BIGINT, image BYTES",
                        Map.of("image", new ColumnOptions(null, false, true, null)))) {
            job.put(0L, new byte[] {0}).put(1L, new byte[] {1}).commit();
            job.put(2L, new byte[] {2}).put(3L, new byte[] {3}).commit();
        }
        DirectUpdate update =
                DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        "image BYTES",
                        row ->
                                row.getLong(0) % 2 == 0
                                        ? GenericRowData.of(
                                                (Object) new byte[] {9, (byte) row.getLong(0)})
                                        : null);
        assertThat(Tables.compact(table, Tables.RULES)).isEqualTo(2);

        assertThat(update.commit().changed()).isEqualTo(2);

        try (LanceTable stored = Tables.open(table);
                OpenVersion open = stored.openLatest()) {
            long first = (long) open.manifest().fragments().get(0).id() << 32;
            List<String> blobs = new ArrayList<>();
            for (int row = 0; row < 4; row++) {
                blobs.add(Arrays.toString(open.readBlob("image", first + row)));
            }
            assertThat(blobs).containsExactly("[9, 0]", "[1]", "[9, 2]", "[3]");
        }
    }

    /** Lance 7 can't read a page of these lists and nulls, unless the writer cuts it. */
    @Test
    void aListColumnWithALongRunOfNullsReadsBack() throws Exception {
        try (DirectJob job = job("id BIGINT, tags ARRAY<INT>", Map.of())) {
            for (long id = 0; id < 80_000; id++) {
                job.put(id, null);
            }
            job.commit();
        }

        DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        "tags ARRAY<INT>",
                        row ->
                                row.getLong(0) < 10_000
                                        ? GenericRowData.of(
                                                new GenericArrayData(
                                                        new int[] {(int) row.getLong(0)}))
                                        : null)
                .commit();

        assertThat(Tables.latest(table).fragments()).hasSize(1);
        assertThat(Tables.rows(table))
                .isEqualTo(
                        IntStream.range(0, 80_000)
                                .mapToObj(
                                        id ->
                                                "[%d, %s]"
                                                        .formatted(
                                                                id,
                                                                id < 10_000 ? List.of(id) : null))
                                .toList());
    }

    /**
     * A ROW around a list needs nulls in all pages of a file, or in none. A large value ends the
     * first page.
     */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void valuesThatNeedSeveralFilesMoveTheirRows(boolean compacted) throws Exception {
        try (DirectJob job =
                job("id BIGINT, r ROW<text STRING, tags ARRAY<INT>>, name STRING", Map.of())) {
            for (long id = 0; id < 5; id++) {
                job.put(id, null, "n" + id);
            }
            job.commit();
        }
        IntFunction<RowData> value =
                length ->
                        GenericRowData.of(
                                GenericRowData.of(
                                        StringData.fromString("x".repeat(length)),
                                        new GenericArrayData(new int[] {length})));
        DirectUpdate update =
                DirectUpdate.update(
                        DirectJob.at(table),
                        "id BIGINT",
                        "r ROW<text STRING, tags ARRAY<INT>>",
                        row ->
                                row.getLong(0) == 0
                                        ? null
                                        : value.apply(
                                                row.getLong(0) == 1
                                                        ? 10_000_000
                                                        : (int) row.getLong(0)));
        assertThat(update.patches().get(0).columnFiles()).hasSizeGreaterThan(1);
        Tables.withLance(table, dataset -> dataset.delete("id = 2"));
        if (compacted) {
            assertThat(Tables.compact(table, Tables.RULES)).isEqualTo(1);
        }

        assertThat(update.commit().skipped()).isEqualTo(1);

        assertThat(
                        LanceTables.rows(table.toString()).stream()
                                .map(
                                        row ->
                                                row.get("id")
                                                        + " "
                                                        + row.get("name")
                                                        + " "
                                                        + (row.get("r") instanceof Map<?, ?> r
                                                                ? r.get("tags")
                                                                : null)))
                .containsExactlyInAnyOrder("0 n0 null", "1 n1 [10000000]", "3 n3 [3]", "4 n4 [4]");
        Tables.assertSoundWithoutOrphans(table);
    }
}

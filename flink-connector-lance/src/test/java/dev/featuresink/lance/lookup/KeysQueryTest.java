package dev.featuresink.lance.lookup;

import static org.apache.flink.table.types.logical.utils.LogicalTypeChecks.getPrecision;
import static org.apache.flink.table.types.logical.utils.LogicalTypeChecks.getScale;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A batch of keys finds for each key what a single lookup finds. */
class KeysQueryTest {
    private static final long SEED = Long.getLong("lookup.seed", 1);
    private static final RefreshPolicy STAY = new RefreshPolicy(Duration.ofDays(1), 0);
    private static final int ROWS = 6000;

    /** More than one list of an index search. */
    private static final int KEYS = 400;

    /**
     * Single lookups are slow, so only the first keys are compared with them. Those are the edge
     * cases.
     */
    private static final int COMPARED = 30;

    private static final String STORED =
            "n INT, flag BOOLEAN, tiny TINYINT, big BIGINT, f FLOAT, d DOUBLE, money DECIMAL(12,"
                + " 2), wide DECIMAL(38, 10), text STRING, bin BYTES, dt DATE, ts TIMESTAMP(6), ltz"
                + " TIMESTAMP_LTZ(3), parts ROW<a INT, b ARRAY<STRING>>";
    private static final List<String> INDEXED =
            List.of("flag", "tiny", "big", "f", "d", "text", "dt", "ts", "ltz");
    private static final List<String> TEXTS =
            List.of(
                    "",
                    " ",
                    "it's",
                    "x' OR '1'='1",
                    "'), ('",
                    "\\",
                    "a\0b",
                    "`text`",
                    "NOT (",
                    "é😀",
                    "%s",
                    "--",
                    "null",
                    "\n");
    private static final List<Double> FLOATS =
            List.of(
                    0.0,
                    -0.0,
                    Double.NaN,
                    Double.POSITIVE_INFINITY,
                    Double.NEGATIVE_INFINITY,
                    0.1,
                    Double.MIN_VALUE,
                    -Double.MAX_VALUE);
    private static final List<Long> WHOLES = List.of(0L, -1L, Long.MIN_VALUE, Long.MAX_VALUE);

    @TempDir static Path directory;

    /** Each table has deleted rows, and rows that no index covers. */
    @BeforeAll
    static void writeTables() throws Exception {
        RowType type = AllTypes.rowType(STORED);
        for (String name : List.of("plain", "indexed")) {
            Random random = new Random(SEED);
            TableLocation table = DirectJob.at(directory.resolve(name));
            try (DirectJob job = DirectJob.of(table, STORED, "n");
                    LanceTable indexed = TableLoader.of(table).load()) {
                for (int n = 0; n < ROWS; n++) {
                    GenericRowData row =
                            draw(
                                    type,
                                    () ->
                                            random.nextInt(
                                                    random.nextBoolean() ? COMPARED : 2 * KEYS),
                                    random);
                    row.setField(0, n % (ROWS - 500));
                    job.write(row);
                    if (n == 2000 || n == 5000) {
                        job.commit();
                    }
                    if (n == 5000 && name.equals("indexed")) {
                        for (String column : INDEXED) {
                            IndexSpec.Kind kind =
                                    column.equals("tiny")
                                            ? IndexSpec.Kind.BITMAP
                                            : IndexSpec.Kind.BTREE;
                            assertThat(
                                            new Indexer(indexed)
                                                    .build(new IndexSpec(column, kind, null), 1))
                                    .isTrue();
                        }
                    }
                }
                job.commit();
            }
        }
    }

    private static GenericRowData draw(RowType type, IntSupplier choices, Random random) {
        return GenericRowData.of(
                type.getChildren().stream()
                        .map(column -> value(column, choices.getAsInt(), random))
                        .toArray());
    }

    /**
     * The low choices are a type's edge cases. Times differ at random in digits that a reader may
     * not see.
     */
    private static Object value(LogicalType type, int choice, Random random) {
        if (choice == 20) {
            return null;
        }
        long whole = choice < WHOLES.size() ? WHOLES.get(choice) : choice - 10;
        double real = choice < FLOATS.size() ? FLOATS.get(choice) : choice / 7.0;
        String text = choice < TEXTS.size() ? TEXTS.get(choice) : "key " + choice;
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> choice % 2 == 0;
            case TINYINT -> (byte) whole;
            case INTEGER -> choice * 13 - 100;
            case DATE -> choice - 10;
            case BIGINT -> whole;
            case FLOAT -> (float) real;
            case DOUBLE -> choice % 2 == 0 ? real : (double) (float) real;
            case DECIMAL ->
                    DecimalData.fromBigDecimal(
                            BigDecimal.valueOf((choice - 10) * 25L, 2),
                            getPrecision(type),
                            getScale(type));
            case VARCHAR -> StringData.fromString(text);
            case VARBINARY -> text.getBytes(StandardCharsets.UTF_16);
            case ROW ->
                    choice % 4 > 0
                            ? null
                            : GenericRowData.of(
                                    choice,
                                    choice % 8 == 0
                                            ? null
                                            : AllTypes.array(StringData.fromString(text)));
            default ->
                    TimestampData.fromEpochMillis(
                            (choice - 10) * 500L,
                            getPrecision(type) == 6 ? random.nextInt(2) * 999_000 : 0);
        };
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "flag BOOLEAN",
                "tiny TINYINT",
                "tiny BIGINT",
                "big BIGINT",
                "f FLOAT",
                "f DOUBLE",
                "d DOUBLE",
                "money DECIMAL(12, 2)",
                "wide DECIMAL(38, 10)",
                "text STRING",
                "bin BYTES",
                "dt DATE",
                "ts TIMESTAMP(6)",
                "ts TIMESTAMP(3)",
                "ts TIMESTAMP(0)",
                "ts TIMESTAMP(9)",
                "ltz TIMESTAMP_LTZ(3)",
                "text STRING, flag BOOLEAN",
                "big BIGINT, d DOUBLE",
                "bin BYTES, ts TIMESTAMP(3), flag BOOLEAN"
            })
    void everyKeyGetsTheRowsOfASingleLookup(String keyColumns) throws Exception {
        RowType keys = AllTypes.rowType(keyColumns);
        RowType columns =
                AllTypes.rowType("n INT, parts ROW<a INT, b ARRAY<STRING>>, " + keyColumns);
        Random random = new Random(SEED);
        List<GenericRowData> probes =
                IntStream.range(0, KEYS)
                        .mapToObj(
                                i ->
                                        draw(
                                                keys,
                                                () -> i < COMPARED ? i : random.nextInt(3 * KEYS),
                                                random))
                        .toList();
        String filter = keyColumns.length() % 2 == 0 ? null : "(`n` > 1000)";
        List<List<RowData>> plain = inOneBatch(scan("plain", columns, filter), keys, probes);
        List<List<RowData>> indexed = inOneBatch(scan("indexed", columns, filter), keys, probes);

        assertThat(plain.stream().mapToInt(List::size).sum()).as("rows found").isGreaterThan(20);
        assertThat(indexed).isEqualTo(plain);
        KeyLookup single = new KeyLookup(scan("plain", columns, filter), STAY, keys);
        try {
            for (int i = 0; i < (keyColumns.equals("flag BOOLEAN") ? 2 : COMPARED); i++) {
                assertThat(plain.get(i))
                        .as("the rows of %s", probes.get(i))
                        .isEqualTo(sorted(single.lookup(probes.get(i))));
            }
        } finally {
            single.close();
        }
    }

    private static List<List<RowData>> inOneBatch(
            Scan scan, RowType keys, List<GenericRowData> probes) throws Exception {
        try (KeyBatcher batcher = new KeyBatcher(scan, STAY, keys)) {
            List<CompletableFuture<Collection<RowData>>> results =
                    probes.stream().map(batcher::submit).toList();
            batcher.start();
            return results.stream().map(result -> sorted(result.join())).toList();
        }
    }

    private static List<RowData> sorted(Collection<RowData> rows) {
        return rows.stream().sorted(Comparator.comparingInt(row -> row.getInt(0))).toList();
    }

    private static Scan scan(String table, RowType columns, String filter) {
        return new Scan(
                TableLoader.of(DirectJob.at(directory.resolve(table))),
                columns,
                VersionChoice.LATEST,
                filter,
                Long.MAX_VALUE,
                false,
                null);
    }

    @Test
    void manyKeysShareTheRequestsToAnObjectStore(@TempDir Path data) throws Exception {
        RowType columns = AllTypes.rowType("n INT");
        try (MinioServer minio = MinioServer.startIn(data);
                S3Proxy proxy = new S3Proxy(minio.endpoint())) {
            TableLocation table =
                    TableLocation.of(minio.path("t"), proxy.inPlaceOf(minio.storageOptions()));
            try (DirectJob job = DirectJob.of(table, "n INT");
                    LanceTable indexed = TableLoader.of(table).load()) {
                for (int n = 0; n < 20_000; n++) {
                    job.put(n);
                }
                job.commit();
                new Indexer(indexed).build(new IndexSpec("n", IndexSpec.Kind.BTREE, null), 1);
            }
            List<GenericRowData> probes =
                    IntStream.range(0, 2000)
                            .mapToObj(i -> GenericRowData.of(i * 7919 % 20_000))
                            .toList();
            Scan scan =
                    new Scan(
                            TableLoader.of(table),
                            columns,
                            VersionChoice.LATEST,
                            null,
                            Long.MAX_VALUE,
                            false,
                            null);
            proxy.takeRequests();

            assertThat(inOneBatch(scan, columns, probes))
                    .isEqualTo(probes.stream().map(List::of).toList());
            assertThat(proxy.takeRequests()).hasSizeBetween(1, 60);
        }
    }
}

package dev.featuresink.lance.dataset;

import static dev.featuresink.lance.dataset.ListValues.row;

import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.testing.AllTypes;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Columns that Lance 7, left to itself, writes or reads wrongly in formats 2.1 and 2.2. */
enum SparseList {
    NULLS_AFTER_VALUES("ARRAY<INT>", 80_000, (i, random) -> i < 10_000 ? ints(8, random) : null),
    MANY_NULLS_AFTER_VALUES(
            "ARRAY<INT>", 280_000, (i, random) -> i < 40_000 ? ints(8, random) : null),
    EMPTIES_BEFORE_VALUES("ARRAY<INT>", 80_000, (i, random) -> ints(i < 70_000 ? 0 : 8, random)),
    NULLS_AMONG_FEW_STRINGS(
            "ARRAY<STRING>",
            90_000,
            (i, random) -> i < 10_000 || i >= 80_000 ? words(random) : null),
    SPARSE_IN_NULLABLE_ROW(
            "ROW<x ARRAY<INT>>",
            2_000,
            (i, random) ->
                    random.nextInt(20) == 0 ? row(ints(1, random)) : nullOfEitherKind(random)),
    LARGE_IN_NULLABLE_ROW(
            "ROW<x ARRAY<STRING>>",
            300,
            (i, random) ->
                    i % 2 == 0
                            ? row(List.of("x".repeat(i == 100 ? 100_000 : 300) + i))
                            : nullOfEitherKind(random)),
    BOTH_NULLS_IN_ONE_ROW(
            "ARRAY<ROW<x ARRAY<STRING>>>",
            100,
            (i, random) -> Arrays.asList(null, row(null), row(List.of("x".repeat(3000) + i)))),
    NULLS_WITHIN_ONE_ROW(
            "ARRAY<ARRAY<STRING>>",
            5,
            (i, random) ->
                    IntStream.range(0, i == 2 ? 80_000 : 1)
                            .mapToObj(inner -> inner < 10_000 ? words(random) : null)
                            .toList()),
    DENSE_LISTS_OF_LISTS(
            "ARRAY<ARRAY<STRING>>",
            6_000,
            (i, random) -> List.of(List.of("x".repeat(1000) + i, "y".repeat(1000) + i))),

    // The rest go wrong in format 2.2 alone. See LevelRuns and LoneValue.
    ALTERNATING_NULLS(
            FileFormat.V2_2,
            "BOOLEAN",
            30_000,
            (i, random) -> isGap(i) ? null : random.nextBoolean()),
    ALTERNATING_NULL_ROWS(
            FileFormat.V2_2, "ROW<x INT>", 30_000, (i, random) -> isGap(i) ? null : row(null)),
    ALTERNATING_NULL_AND_EMPTY_LISTS(
            FileFormat.V2_2, "ARRAY<INT>", 30_000, (i, random) -> isGap(i) ? null : List.of()),
    SHORT_LISTS_BEFORE_LONG_ONES(
            FileFormat.V2_2,
            "ARRAY<STRING>",
            9_000,
            (i, random) -> Collections.nCopies(i < 6_000 ? 3 : 8, "a" + i / 1000)),
    ALTERNATING_NULLS_WITHIN_ONE_ROW(
            FileFormat.V2_2,
            "ARRAY<BOOLEAN>",
            5,
            (i, random) ->
                    IntStream.range(0, i == 2 ? 30_000 : 1)
                            .mapToObj(at -> isGap(at) ? null : random.nextBoolean())
                            .toList()),
    LARGE_VALUE_AMONG_NULLS(
            FileFormat.V2_2, "STRING", 10_000, (i, random) -> i == 4_000 ? large() : null),
    LARGE_VALUE_AMONG_NULL_ELEMENTS(
            FileFormat.V2_2,
            "ARRAY<ROW<x STRING>>",
            5_000,
            (i, random) -> Arrays.asList(null, row(i == 2_000 ? large() : null)));

    private final FileFormat format;
    private final String type;
    private final int rows;

    @SuppressWarnings("ImmutableEnumChecker")
    private final BiFunction<Integer, Random, Object> value;

    SparseList(String type, int rows, BiFunction<Integer, Random, Object> value) {
        this(FileFormat.V2_1, type, rows, value);
    }

    SparseList(
            FileFormat format, String type, int rows, BiFunction<Integer, Random, Object> value) {
        this.format = format;
        this.type = type;
        this.rows = rows;
        this.value = value;
    }

    /** Two of five places at first, and none later. */
    private static boolean isGap(int place) {
        return place < 12_000 && (place % 5 == 1 || place % 5 == 4);
    }

    /** A reader's batch of 8,192 of these has more than 2 GB. */
    private static String large() {
        return "x".repeat(300_000);
    }

    private static List<Integer> ints(int count, Random random) {
        return random.ints(count).boxed().toList();
    }

    private static List<String> words(Random random) {
        return Collections.nCopies(8, "word" + random.nextInt(3));
    }

    private static Object nullOfEitherKind(Random random) {
        return random.nextBoolean() ? null : row(null);
    }

    /** The oldest format in which Lance gets it wrong. */
    FileFormat format() {
        return format;
    }

    RowType rowType() {
        return AllTypes.rowType("id INT, l " + type);
    }

    /** The column's values, which are the same at each call. */
    List<Object> column() {
        Random random = new Random(1);
        return IntStream.range(0, rows).mapToObj(i -> value.apply(i, random)).toList();
    }

    List<RowData> rows() {
        RowType rowType = rowType();
        List<Object> column = column();
        return IntStream.range(0, rows)
                .<RowData>mapToObj(
                        i ->
                                GenericRowData.of(
                                        i,
                                        ListValues.internal(rowType.getTypeAt(1), column.get(i))))
                .toList();
    }
}

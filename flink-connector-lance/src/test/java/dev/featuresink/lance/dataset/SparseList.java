package dev.featuresink.lance.dataset;

import static dev.featuresink.lance.dataset.ListValues.row;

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
            (i, random) -> Collections.nCopies(2, List.of("x".repeat(1000) + i)));

    private final String type;
    private final int rows;

    @SuppressWarnings("ImmutableEnumChecker")
    private final BiFunction<Integer, Random, Object> value;

    SparseList(String type, int rows, BiFunction<Integer, Random, Object> value) {
        this.type = type;
        this.rows = rows;
        this.value = value;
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

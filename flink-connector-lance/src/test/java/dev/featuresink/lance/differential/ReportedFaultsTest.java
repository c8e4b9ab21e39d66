package dev.featuresink.lance.differential;

import static dev.featuresink.lance.format.FileFormat.V2_0;
import static dev.featuresink.lance.format.FileFormat.V2_1;
import static dev.featuresink.lance.format.FileFormat.V2_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The data of reports that Lance closed around or after 7.0.0, through our writer and compaction.
 */
class ReportedFaultsTest {
    private static final ColumnOptions BLOB = new ColumnOptions(null, false, true, null);
    private static final ColumnOptions ZSTD = new ColumnOptions(null, false, false, "zstd");
    private static final ColumnOptions VECTOR = new ColumnOptions(100, false, false, null);

    /** A column that has the shape of a report in lance-format/lance. */
    record Report(
            int number,
            FileFormat format,
            String type,
            ColumnOptions options,
            int rows,
            IntFunction<Object> values) {
        @Override
        public String toString() {
            return "%d: %s in format %s".formatted(number, type, format);
        }
    }

    static Stream<Report> reports() {
        return Stream.concat(
                Stream.of(V2_1, V2_2).flatMap(ReportedFaultsTest::ofBothNewFormats),
                Stream.of(
                        new Report(
                                7035,
                                V2_0,
                                "STRING",
                                null,
                                3000,
                                row -> row < 2900 ? null : text("")),
                        new Report(7035, V2_0, "STRING", null, 3000, row -> null),
                        new Report(7035, V2_0, "STRING", ZSTD, 3000, row -> text("")),
                        new Report(
                                8069,
                                V2_1,
                                "BYTES",
                                BLOB,
                                30,
                                row -> row % 3 == 1 ? null : new byte[] {(byte) row})));
    }

    private static Stream<Report> ofBothNewFormats(FileFormat format) {
        List<Object> mixed =
                Arrays.asList(
                        null, list(null, new GenericRowData(1), GenericRowData.of(1)), list());
        return Stream.of(
                new Report(
                        5994,
                        format,
                        "TIMESTAMP(3)",
                        ZSTD,
                        10_000,
                        row ->
                                TimestampData.fromEpochMillis(
                                        1_586_995_200_000L + row * 2 / 5 * 97)),
                new Report(
                        6626,
                        format,
                        "ARRAY<BIGINT>",
                        null,
                        50_000,
                        row ->
                                row == 25_000
                                        ? new GenericArrayData(
                                                new SplittableRandom(0).longs(50_000).toArray())
                                        : list()),
                new Report(
                        6681,
                        format,
                        "ARRAY<BOOLEAN>",
                        null,
                        1000,
                        row -> row % 64 == 0 ? list(true, false) : null),
                new Report(
                        6768,
                        format,
                        "ARRAY<ROW<a INT, b STRING>>",
                        null,
                        100,
                        row -> list(GenericRowData.of(row, null), GenericRowData.of(-row, null))),
                new Report(
                        7538,
                        format,
                        "ARRAY<ARRAY<FLOAT>>",
                        null,
                        2500,
                        row -> list(floats(row, 768), floats(-row, 768), floats(row + 1, 768))),
                new Report(
                        7538,
                        format,
                        "ROW<a ARRAY<ROW<b ARRAY<STRING NOT NULL> NOT NULL> NOT NULL> NOT NULL>",
                        null,
                        2500,
                        row ->
                                GenericRowData.of(
                                        list(
                                                GenericRowData.of(
                                                        list(
                                                                text("a"),
                                                                text(("" + row).repeat(2000))))))),
                new Report(
                        6776,
                        format,
                        "ROW<a ARRAY<ROW<b INT, c INT>>>",
                        null,
                        30,
                        row ->
                                row % 3 == 0
                                        ? null
                                        : GenericRowData.of(
                                                row % 3 == 1
                                                        ? list()
                                                        : list(GenericRowData.of(7, row)))),
                new Report(7708, format, "INT", null, 20_000, row -> row / 13 * 1_000_003),
                new Report(
                        8934,
                        format,
                        "ARRAY<ARRAY<BOOLEAN>>",
                        null,
                        4,
                        row ->
                                list(
                                        IntStream.range(0, 70_000)
                                                .mapToObj(
                                                        i ->
                                                                i % 30_000 == 0
                                                                        ? list(true, false)
                                                                        : list())
                                                .toArray())),
                new Report(
                        9130,
                        format,
                        "ARRAY<FLOAT>",
                        VECTOR,
                        100,
                        row -> row < 99 ? null : floats(row, 100)),
                new Report(9268, format, "ARRAY<ROW<a INT>>", null, 30, row -> mixed.get(row % 3)));
    }

    @ParameterizedTest
    @MethodSource("reports")
    void readsBackBeforeAndAfterCompaction(Report report, @TempDir Path directory)
            throws Exception {
        TablePlan plan =
                new TablePlan(
                        0,
                        report.format(),
                        AllTypes.rowType("id INT NOT NULL, v " + report.type()),
                        report.options() == null ? Map.of() : Map.of("v", report.options()),
                        report.rows(),
                        report.rows() - 1,
                        false);
        Connector connector = new Connector(plan, directory);
        Model model = new Model(plan, plan.rows());
        try (DirectJob sink = connector.openSink(false)) {
            for (int id = 0; id < plan.rows(); id++) {
                RowData row = GenericRowData.of(id, report.values().apply(id));
                model.put(row);
                sink.write(row);
            }
            sink.commit();
        }
        compare(connector, model, null, id -> true);

        connector.delete(connector.filter(TablePlan.ID, "=", 1));
        model.remove(1);
        assertThat(connector.compact()).isTrue();

        compare(connector, model, null, id -> true);
        compare(connector, model, connector.filter(TablePlan.ID, ">", 2), id -> id > 2);
    }

    private static void compare(Connector connector, Model model, String filter, IntPredicate holds)
            throws Exception {
        Model.Comparison comparison = model.new Comparison(holds, true);
        connector.scan(filter, row -> comparison.accept(model.digest(row)));
        comparison.finish();
    }

    private static StringData text(String text) {
        return StringData.fromString(text);
    }

    private static GenericArrayData list(Object... items) {
        return new GenericArrayData(items);
    }

    private static GenericArrayData floats(int first, int count) {
        float[] floats = new float[count];
        IntStream.range(0, count).forEach(i -> floats[i] = first + i / 7f);
        return new GenericArrayData(floats);
    }
}

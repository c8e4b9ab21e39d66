package dev.featuresink.lance.arrow.write;

import static dev.featuresink.lance.testing.AllTypes.array;
import static dev.featuresink.lance.testing.AllTypes.decimal;
import static dev.featuresink.lance.testing.AllTypes.map;
import static dev.featuresink.lance.testing.AllTypes.row;
import static dev.featuresink.lance.testing.AllTypes.rowType;
import static dev.featuresink.lance.testing.AllTypes.text;
import static dev.featuresink.lance.testing.AllTypes.time;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.arrow.memory.util.Float16;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The values at the edges of each type, and those beyond. */
class ValuesTest {
    private static final ColumnOptions VECTOR = new ColumnOptions(2, false, false, null);
    private static final ColumnOptions HALF = new ColumnOptions(null, true, false, null);
    private static final ColumnOptions BLOB = new ColumnOptions(null, false, true, null);

    @TempDir Path table;

    private static FileLayout layout(String type, ColumnOptions options, FileFormat format) {
        return new LayoutRequest(rowType("a " + type), Map.of("a", options), format)
                .resolve(null, "t");
    }

    private static Arguments bad(
            String type, ColumnOptions options, FileFormat format, Object value, String message) {
        return arguments(type, layout(type, options, format), value, message);
    }

    private static Arguments bad(String type, Object value, String message) {
        return bad(type, new ColumnOptions(null, false, false, null), null, value, message);
    }

    private static Arguments bad(String type, Field existing, Object value, String message) {
        return arguments(
                type,
                new FileLayout(new Schema(List.of(existing)), FileFormat.V2_1),
                value,
                message);
    }

    static Stream<Arguments> badValues() {
        return Stream.of(
                bad("INT NOT NULL", null, "'a' of %s is NOT NULL, but a row has null"),
                bad(
                        "INT",
                        Field.notNullable("a", new ArrowType.Int(32, true)),
                        null,
                        "'a' of %s is NOT NULL"),
                bad(
                        "ARRAY<ROW<b INT NOT NULL>>",
                        array(row((Object) null)),
                        "'a[].b' of %s is NOT NULL"),
                bad("MAP<INT, INT>", map(null, 1), "'a.key' of %s is NOT NULL"),
                bad(
                        "ARRAY<FLOAT>",
                        VECTOR,
                        null,
                        array(1f),
                        "'a' of %s holds 2 floats, but a row has 1."),
                bad("ARRAY<FLOAT>", VECTOR, null, array(1f, null), "'a[]' of %s is NOT NULL"),
                bad("FLOAT", HALF, null, -65520f, "up to 65504, but a row has -65520.0"),
                bad(
                        "ROW<b INT>",
                        new ColumnOptions(null, false, false, null),
                        FileFormat.V2_0,
                        null,
                        "can't hold a null in file format 2.0"),
                bad("BYTES", BLOB, FileFormat.V2_0, null, "can't hold a null in file format 2.0"),
                bad("BYTES", BLOB, null, new byte[0], "at least 1 byte, but a row has 0"),
                bad(
                        "BYTES",
                        Field.nullable("a", new ArrowType.FixedSizeBinary(4)),
                        new byte[3],
                        "holds 4 bytes, but a row has 3"),
                bad(
                        "STRING",
                        StringData.fromBytes(new byte[] {'a', -1}),
                        "invalid byte 0xFF at offset 1"),
                bad(
                        "TIMESTAMP(9)",
                        time("2262-04-11T23:47:16.854775808"),
                        "to 2262-04-11T23:47:16.854775807Z, but a row has 2262"),
                bad(
                        "TIMESTAMP(9)",
                        time("1677-09-21T00:12:43.145224191"),
                        "from 1677-09-21T00:12:43.145224192Z"),
                bad(
                        "INTERVAL DAY",
                        Field.nullable("a", new ArrowType.Duration(TimeUnit.NANOSECOND)),
                        1L << 50,
                        "holds durations up to"),
                bad("TIME(0)", 86_400_000, "but a row has 86400000 ms"),
                bad(
                        "DECIMAL(3, 1)",
                        decimal("100.0", 4, 1),
                        "is DECIMAL(3, 1), but a row has 100.0"),
                bad("DECIMAL(3, 1)", decimal("0.25", 3, 2), "but a row has 0.25"),
                bad("INT", text("1"), "'a' of %s is INT, but a row has a value of another type"),
                bad("ROW<b INT>", row(1, 2), "expects 1 fields, but a row has 2"));
    }

    @ParameterizedTest
    @MethodSource("badValues")
    void refusesAValueThatWouldNotReadBack(
            String type, FileLayout layout, Object value, String message) {
        assertThatThrownBy(
                        () ->
                                DataFiles.write(
                                        table,
                                        rowType("a " + type),
                                        layout,
                                        DataFiles.DEFAULTS,
                                        List.of(row(value))))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll(table.toString(), message.formatted(table));
    }

    static Stream<Arguments> edges() {
        return Stream.of(
                arguments("TIMESTAMP(9)", time("2262-04-11T23:47:16.854775807"), Long.MAX_VALUE),
                arguments("TIMESTAMP(9)", time("1677-09-21T00:12:43.145224192"), Long.MIN_VALUE),
                arguments("TIMESTAMP(6)", time("1969-12-31T23:59:59.999999999"), -1L),
                arguments("TIMESTAMP(0)", time("1969-12-31T23:59:59.999"), -1L),
                arguments("TIME(0)", 1_234, 1_234L),
                arguments("DECIMAL(5, 2)", decimal("-7", 1, 0), new BigDecimal("-7.00")));
    }

    @ParameterizedTest
    @MethodSource("edges")
    void storesAValueAtTheEdge(String type, Object value, Object stored) throws Exception {
        assertThat(roundTrip(rowType("a " + type), Map.of(), List.of(row(value))))
                .containsExactly(Map.of("a", stored));
    }

    @Test
    void storesAllTypes() throws Exception {
        List<Map<String, Object>> rows =
                roundTrip(AllTypes.ROW_TYPE, AllTypes.COLUMNS, AllTypes.rows());
        assertThat(rows.get(0))
                .containsEntry("text", "Zürich 東京 🛫")
                .containsEntry("vec16", List.of(0.5f, -2f, 1024f))
                .containsEntry("image", "090807");
        assertThat(rows.get(1).values()).filteredOn(Objects::nonNull).containsExactly(2);
        assertThat(rows.get(2))
                .containsEntry("ts9", -1L)
                .containsEntry("tags", Arrays.asList(null, ""));
        assertThat(roundTrip(AllTypes.MAP_ROW_TYPE, Map.of(), AllTypes.mapRows()).get(0))
                .containsEntry("bag", List.of(Map.of("key", "x", "value", 2)));
    }

    /** Short ASCII is copied by the word, or by the letter, and all else by the plain way. */
    @Test
    void textOfEveryLengthReadsBackTheSameFromEveryForm() throws Exception {
        RowType type = rowType("a STRING");
        RowDataSerializer serializer = new RowDataSerializer(type);
        List<RowData> rows = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int length = 0; length <= 70; length++) {
            for (int odd = -1; odd < length; odd++) {
                StringBuilder letters = new StringBuilder();
                for (int i = 0; i < length; i++) {
                    // The low byte of U+0141 alone would pass for ASCII.
                    letters.append(i == odd ? "é\u0141".charAt(length % 2) : (char) ('0' + i));
                }
                String value = letters.toString();
                rows.add(row(StringData.fromString(value)));
                rows.add(row(StringData.fromBytes(value.getBytes(StandardCharsets.UTF_8))));
                rows.add(serializer.toBinaryRow(row(StringData.fromString(value))).copy());
                expected.addAll(Collections.nCopies(3, value));
            }
        }
        assertThat(roundTrip(type, Map.of(), rows))
                .extracting(row -> row.get("a"))
                .isEqualTo(expected);
    }

    @Test
    void arraysOfDatesAreCopiedWhole() throws Exception {
        RowType type = rowType("a ARRAY<DATE>");
        RowData days = row(new GenericArrayData(new int[] {-1, 0, 20_000}));
        RowData binary = new RowDataSerializer(type).toBinaryRow(days);
        assertThat(roundTrip(type, Map.of(), List.of(days, binary)))
                .isEqualTo(Collections.nCopies(2, Map.of("a", List.of(-1L, 0L, 20_000L))));
    }

    private List<Map<String, Object>> roundTrip(
            RowType type, Map<String, ColumnOptions> options, List<RowData> rows) throws Exception {
        FileLayout layout = new LayoutRequest(type, options, null).resolve(null, "t");
        return DataFiles.read(
                table, DataFiles.write(table, type, layout, DataFiles.DEFAULTS, rows));
    }

    @Test
    void float16RoundsToTheNearestAndTiesToEven() {
        for (int half = 0; half < 0x7c00; half++) {
            float middle = (exactly(half) + exactly(half + 1)) / 2;
            float[] values = {exactly(half), Math.nextDown(middle), middle, Math.nextUp(middle)};
            int[] expected = {half, half, half + half % 2, half + 1};
            for (int i = 0; i < values.length; i++) {
                if (Float16.toFloat16(values[i]) != expected[i]
                        || Float16.toFloat16(-values[i]) != (short) (expected[i] | 0x8000)) {
                    throw new AssertionError(
                            values[i] + " is not rounded to the bits " + expected[i]);
                }
            }
        }
        assertThat(Float16.toFloat16(Float.MIN_VALUE)).isZero();
        assertThat(Float16.toFloat16(Float.MAX_VALUE)).isEqualTo((short) 0x7c00);
        assertThat(Float16.toFloat16(Float.NEGATIVE_INFINITY)).isEqualTo((short) 0xfc00);
        assertThat(Float16.toFloat16(Float.intBitsToFloat(0x7f800001)) & 0x7fff)
                .isGreaterThan(0x7c00);
    }

    private static float exactly(int half) {
        int exponent = half >> 10;
        return exponent == 0
                ? Math.scalb((float) half, -24)
                : Math.scalb(1024f + (half & 1023), exponent - 25);
    }
}

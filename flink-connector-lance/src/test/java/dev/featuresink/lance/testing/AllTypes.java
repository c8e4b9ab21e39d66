package dev.featuresink.lance.testing;

import dev.featuresink.lance.schema.ColumnOptions;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Rows of every type that the sink writes, with nulls at every level. */
public final class AllTypes {
    /** Every type that file format 2.1 holds. */
    public static final RowType ROW_TYPE =
            rowType(
                    """
                    id INT NOT NULL, flag BOOLEAN, i8 TINYINT, i16 SMALLINT, i64 BIGINT, f32 FLOAT,
                    f64 DOUBLE, dec_small DECIMAL(10, 2), dec_large DECIMAL(38, 10), code CHAR(3),
                    text STRING, digest BINARY(2), payload BYTES, born DATE, time0 TIME(0),
                    time6 TIME(6), time9 TIME(9), ts0 TIMESTAMP(0), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6),
                    ts9 TIMESTAMP(9), ltz3 TIMESTAMP_LTZ(3), ltz9 TIMESTAMP_LTZ(9),
                    span INTERVAL DAY TO SECOND(3), age INTERVAL YEAR TO MONTH, tags ARRAY<STRING>,
                    matrix ARRAY<ARRAY<INT>>, place ROW<city STRING, geo ROW<lat DOUBLE, lon DOUBLE>>,
                    stops ARRAY<ROW<name STRING, wait INT>>, vec32 ARRAY<FLOAT>, vec16 ARRAY<FLOAT>,
                    vec64 ARRAY<DOUBLE>, vec8 ARRAY<TINYINT>, image BYTES\
                    """);

    /** The SQL options that go with {@link #ROW_TYPE}. */
    public static final Map<String, String> OPTIONS =
            Map.of(
                    "fields.text.compression", "zstd",
                    "fields.vec32.dimension", "3",
                    "fields.vec16.dimension", "3",
                    "fields.vec16.float16", "true",
                    "fields.vec64.dimension", "2",
                    "fields.vec8.dimension", "2",
                    "fields.image.blob", "true");

    /** {@link #OPTIONS}, parsed. */
    public static final Map<String, ColumnOptions> COLUMNS =
            Map.of(
                    "text", new ColumnOptions(null, false, false, "zstd"),
                    "vec32", new ColumnOptions(3, false, false, null),
                    "vec16", new ColumnOptions(3, true, false, null),
                    "vec64", new ColumnOptions(2, false, false, null),
                    "vec8", new ColumnOptions(2, false, false, null),
                    "image", new ColumnOptions(null, false, true, null));

    /** The types that need file format 2.2. They take no options. */
    public static final RowType MAP_ROW_TYPE =
            rowType("id INT NOT NULL, scores MAP<STRING, DOUBLE>, bag MULTISET<STRING>");

    private AllTypes() {}

    /** Parses columns as they are written in a {@code CREATE TABLE}. */
    public static RowType rowType(String columns) {
        return (RowType)
                LogicalTypeParser.parse(
                        "ROW<" + columns + "> NOT NULL", AllTypes.class.getClassLoader());
    }

    /** Ordinary values; null in every column; then extremes, empty values and inner nulls. */
    public static List<RowData> rows() {
        GenericRowData nulls = new GenericRowData(ROW_TYPE.getFieldCount());
        nulls.setField(0, 2);
        return List.of(ordinary(), nulls, extreme());
    }

    public static List<RowData> mapRows() {
        return List.of(
                row(1, map(text("a"), 1.5), map(text("x"), 2)),
                row(2, null, null),
                row(3, map(text("b"), null), new GenericMapData(Map.of())));
    }

    private static RowData ordinary() {
        return row(
                1,
                true,
                (byte) 8,
                (short) 16,
                64L,
                1.5f,
                2.25,
                decimal("12345678.90", 10, 2),
                decimal("1234567890123456789012345678.0123456789", 38, 10),
                text("SFO"),
                text("Zürich 東京 🛫"),
                new byte[] {1, 2},
                new byte[] {0, -1, 3},
                (int) LocalDate.parse("2001-01-02").toEpochDay(),
                45_296_000,
                45_296_789,
                45_296_789,
                time("2001-01-02T03:04:05"),
                time("2001-01-02T03:04:05.123"),
                time("2001-01-02T03:04:05.123456"),
                time("2001-01-02T03:04:05.123456789"),
                time("2001-01-02T03:04:05.123"),
                time("2001-01-02T03:04:05.123456789"),
                90_061_001L,
                14,
                array(text("a"), text("b")),
                array(array(1, 2), array(3)),
                row(text("Paris"), row(48.5, 2.25)),
                array(row(text("ORD"), 30)),
                new GenericArrayData(new float[] {1, 2, 3}),
                new GenericArrayData(new float[] {0.5f, -2, 1024}),
                new GenericArrayData(new double[] {0.1, 0.2}),
                new GenericArrayData(new byte[] {1, -1}),
                new byte[] {9, 8, 7});
    }

    private static RowData extreme() {
        return row(
                3,
                false,
                Byte.MIN_VALUE,
                Short.MIN_VALUE,
                Long.MIN_VALUE,
                -Float.MAX_VALUE,
                Double.MIN_VALUE,
                decimal("-0.01", 10, 2),
                decimal("-9999999999999999999999999999.9999999999", 38, 10),
                text("   "),
                text(""),
                new byte[] {0, 0},
                new byte[0],
                -1,
                0,
                86_399_999,
                1,
                time("1969-12-31T23:59:59"),
                time("1969-12-31T23:59:59.999"),
                time("1969-12-31T23:59:59.999999"),
                time("1969-12-31T23:59:59.999999999"),
                time("1969-12-31T23:59:59.999"),
                time("1969-12-31T23:59:59.999999999"),
                -1L,
                -1,
                array(null, text("")),
                array(null, array(), array(null, 4)),
                row(null, null),
                array(null, row(null, null)),
                array(-1f, 0f, 0.25f),
                array(65504f, -65504f, 0f),
                array(-1.0, 1e300),
                array(Byte.MIN_VALUE, Byte.MAX_VALUE),
                new byte[] {0});
    }

    public static RowData row(Object... fields) {
        return GenericRowData.of(fields);
    }

    public static ArrayData array(Object... elements) {
        return new GenericArrayData(elements);
    }

    public static MapData map(Object key, Object value) {
        return new GenericMapData(Collections.singletonMap(key, value));
    }

    public static StringData text(String value) {
        return StringData.fromString(value);
    }

    public static TimestampData time(String value) {
        return TimestampData.fromLocalDateTime(LocalDateTime.parse(value));
    }

    public static DecimalData decimal(String value, int precision, int scale) {
        return DecimalData.fromBigDecimal(new BigDecimal(value), precision, scale);
    }
}

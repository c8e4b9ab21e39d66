package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.rows.MapEntries;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.DefaultFields;
import dev.featuresink.lance.schema.FlinkTypes;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Draws rows for a table, each with what {@link DataFiles#read} must give for it. */
final class RandomRows {
    /** A value in Flink's form and as it is read back. */
    record Sample(Object flink, Object stored) {
        static Sample same(Object value) {
            return new Sample(value, value);
        }
    }

    private final Random random;
    private final RandomTable table;
    private final Map<String, Double> nullShares = new HashMap<>();
    private final Map<String, Integer> maxLengths = new HashMap<>();
    private final boolean fewValues;

    RandomRows(Random random, RandomTable table) {
        this.random = random;
        this.table = table;
        // Lance picks constant, run-length and dictionary encodings by the data.
        this.fewValues = random.nextInt(3) == 0;
    }

    Sample next() {
        return row("", table.rowType(), table.layout().schema().getFields());
    }

    private Sample row(String path, LogicalType type, List<Field> fields) {
        RowType rowType = (RowType) type;
        GenericRowData row = new GenericRowData(fields.size());
        Map<String, Object> stored = new LinkedHashMap<>();
        for (Field field : fields) {
            int position = rowType.getFieldIndex(field.getName());
            Sample sample = sample(path + field.getName(), rowType.getTypeAt(position), field);
            row.setField(position, sample.flink());
            stored.put(field.getName(), sample.stored());
        }
        return new Sample(row, stored);
    }

    private Sample sample(String path, LogicalType type, Field field) {
        double nullShare =
                nullShares.computeIfAbsent(
                        path,
                        p ->
                                RandomTable.pick(
                                        random, List.of(0.0, 0.0, 0.002, 0.3, 0.3, 0.99, 1.0)));
        boolean nullable =
                new Column("t", table.layout().format(), path, type, field).nullProblem() == null;
        if (nullable && random.nextDouble() < nullShare) {
            return Sample.same(null);
        }
        int maxLength =
                maxLengths.computeIfAbsent(
                        path, p -> RandomTable.pick(random, List.of(0, 1, 4, 4, 4)));
        int length = random.nextInt(maxLength + 1);
        ArrowType arrow = field.getType();
        return switch (type.getTypeRoot()) {
            case ROW -> row(path + ".", type, field.getChildren());
            case ARRAY ->
                    arrow instanceof ArrowType.FixedSizeList vector
                            ? array(
                                    path + "[]",
                                    type.getChildren().get(0).copy(false),
                                    field.getChildren().get(0),
                                    vector.getListSize())
                            : array(
                                    path + "[]",
                                    type.getChildren().get(0),
                                    field.getChildren().get(0),
                                    length);
            case MAP, MULTISET -> map(path, type, field.getChildren().get(0).getChildren(), length);
            case CHAR, VARCHAR -> text(length);
            case BINARY, VARBINARY ->
                    bytes(
                            arrow instanceof ArrowType.FixedSizeBinary fixed
                                    ? fixed.getByteWidth()
                                    : length * length * length * 9
                                            + (FileLayout.isBlob(field) ? 1 : 0));
            default -> scalar(type, arrow, fewValues ? length : random.nextLong());
        };
    }

    private Sample array(String path, LogicalType type, Field field, int length) {
        List<Sample> items =
                Stream.generate(() -> sample(path, type, field)).limit(length).toList();
        Object[] boxed = items.stream().map(Sample::flink).toArray();
        boolean primitive =
                FlinkTypes.isVectorElement(type)
                        && !Arrays.asList(boxed).contains(null)
                        && random.nextBoolean();
        return new Sample(
                primitive ? unbox(type, boxed) : new GenericArrayData(boxed),
                items.stream().map(Sample::stored).toList());
    }

    private static ArrayData unbox(LogicalType type, Object[] boxed) {
        Object values =
                switch (type.getTypeRoot()) {
                    case TINYINT -> new byte[boxed.length];
                    case SMALLINT -> new short[boxed.length];
                    case INTEGER -> new int[boxed.length];
                    case BIGINT -> new long[boxed.length];
                    case FLOAT -> new float[boxed.length];
                    default -> new double[boxed.length];
                };
        IntStream.range(0, boxed.length).forEach(i -> Array.set(values, i, boxed[i]));
        return switch (type.getTypeRoot()) {
            case TINYINT -> new GenericArrayData((byte[]) values);
            case SMALLINT -> new GenericArrayData((short[]) values);
            case INTEGER -> new GenericArrayData((int[]) values);
            case BIGINT -> new GenericArrayData((long[]) values);
            case FLOAT -> new GenericArrayData((float[]) values);
            default -> new GenericArrayData((double[]) values);
        };
    }

    private Sample map(String path, LogicalType type, List<Field> fields, int length) {
        List<LogicalType> types = FlinkTypes.keyAndValue(type);
        Sample keys = array(path + ".key", types.get(0), fields.get(0), length);
        Sample values = array(path + ".value", types.get(1), fields.get(1), length);
        List<Object> entries = new ArrayList<>();
        for (int i = 0; i < length; i++) {
            Map<String, Object> entry = new HashMap<>();
            entry.put("key", ((List<?>) keys.stored()).get(i));
            entry.put("value", ((List<?>) values.stored()).get(i));
            entries.add(entry);
        }
        return new Sample(
                new MapEntries((ArrayData) keys.flink(), (ArrayData) values.flink()), entries);
    }

    private Sample text(int length) {
        String value =
                (fewValues
                                ? "a"
                                : RandomTable.pick(
                                        random,
                                        List.of("a", "é", "東", "🛫", "\0", "" + random.nextLong())))
                        .repeat(length * length);
        return new Sample(
                random.nextBoolean()
                        ? StringData.fromString(value)
                        : StringData.fromBytes(value.getBytes(StandardCharsets.UTF_8)),
                value);
    }

    private Sample bytes(int length) {
        byte[] value = new byte[length];
        if (!fewValues) {
            random.nextBytes(value);
        }
        return new Sample(value, HexFormat.of().formatHex(value));
    }

    private static Sample scalar(LogicalType type, ArrowType arrow, long bits) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Sample.same(bits % 2 == 0);
            case TINYINT -> Sample.same((byte) bits);
            case SMALLINT -> Sample.same((short) bits);
            case INTEGER, INTERVAL_YEAR_MONTH -> Sample.same((int) bits);
            case BIGINT -> Sample.same(bits);
            case FLOAT ->
                    Sample.same(
                            arrow.equals(DefaultFields.HALF)
                                    ? bits % 2048 / 8f
                                    : Float.intBitsToFloat((int) bits));
            case DOUBLE -> Sample.same(Double.longBitsToDouble(bits));
            case DECIMAL -> {
                DecimalType decimal = (DecimalType) type;
                BigInteger unscaled =
                        BigInteger.valueOf(bits)
                                .pow(3)
                                .remainder(BigInteger.TEN.pow(decimal.getPrecision()));
                BigDecimal value = new BigDecimal(unscaled, decimal.getScale());
                yield new Sample(
                        DecimalData.fromBigDecimal(
                                value, decimal.getPrecision(), decimal.getScale()),
                        value);
            }
            case DATE ->
                    new Sample(
                            (int) bits,
                            (int) bits
                                    * (((ArrowType.Date) arrow).getUnit() == DateUnit.DAY
                                            ? 1
                                            : 86_400_000L));
            case TIME_WITHOUT_TIME_ZONE -> {
                int millis = Math.floorMod(bits, 86_400_000);
                yield new Sample(
                        millis, ticks(millis * 1_000_000L, ((ArrowType.Time) arrow).getUnit()));
            }
            case INTERVAL_DAY_TIME ->
                    new Sample(
                            bits >> 22,
                            ticks(
                                    (bits >> 22) * 1_000_000,
                                    ((ArrowType.Duration) arrow).getUnit()));
            default -> {
                int precision = LogicalTypeChecks.getPrecision(type);
                TimeUnit unit = ((ArrowType.Timestamp) arrow).getUnit();
                // A column of nanoseconds would keep digits that the source floors to the declared
                // type.
                long step =
                        unit == TimeUnit.NANOSECOND
                                ? (long) Math.pow(10, 9 - precision)
                                : precision <= 3 ? 1_000_000 : 1;
                long nanos = bits / step * step;
                yield new Sample(
                        TimestampData.fromInstant(Instant.ofEpochSecond(0, nanos)),
                        ticks(nanos, unit));
            }
        };
    }

    private static long ticks(long nanos, TimeUnit unit) {
        return Math.floorDiv(nanos, java.util.concurrent.TimeUnit.valueOf(unit + "S").toNanos(1));
    }
}

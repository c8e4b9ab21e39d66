package dev.featuresink.lance.differential;

import static dev.featuresink.lance.arrow.write.RandomTable.pick;

import dev.featuresink.common.rows.MapEntries;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.schema.ColumnOptions;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeSet;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Draws the values of a column. Each level of its type goes through phases of its own, such as
 * "10,000 rows with eight items, then 70,000 nulls", and may have one huge value.
 */
final class Lopsided {
    private static final int ANY = 0;
    private static final int ASCENDING = -1;

    /**
     * How one level behaves in the rows before {@code end}.
     *
     * @param distinct how many different values there are, or {@link #ANY} or {@link #ASCENDING}
     * @param repeats how often a value comes in a row
     * @param wide whether numbers use all their bits, and text does not compress
     */
    private record Phase(
            int end,
            double nulls,
            double empties,
            int shortest,
            int longest,
            int distinct,
            int repeats,
            boolean wide) {
        Phase dense(int length) {
            return new Phase(
                    end, 0, 0, shortest == 1 ? 1 : length, length, distinct, repeats, wide);
        }
    }

    private final LogicalType type;
    private final ColumnOptions options;
    private final SplittableRandom random;
    private final List<Phase> phases = new ArrayList<>();
    private final List<Lopsided> children = new ArrayList<>();
    private final int hugeLength;
    private final int fewestBytes;
    private int hugeRow;
    private int phase;
    private long drawn;
    private long bits;

    /**
     * @param room about how many leaf values a row may have
     * @param dense whether most phases have nothing null or empty, and values that fill the room
     */
    Lopsided(
            Random seeds,
            LogicalType type,
            ColumnOptions options,
            FileFormat format,
            int rows,
            int room,
            boolean dense) {
        this.type = type;
        this.options = options;
        // The sink refuses an empty blob in the older formats.
        fewestBytes = options.blob() && format != FileFormat.V2_2 ? 1 : 0;
        random = new SplittableRandom(seeds.nextLong());
        boolean list = type.is(LogicalTypeFamily.COLLECTION) || type.is(LogicalTypeRoot.MAP);
        boolean nullable =
                type.isNullable()
                        && !(format == FileFormat.V2_0
                                && (type.is(LogicalTypeRoot.ROW) || options.blob()));
        for (int end : ends(seeds, rows)) {
            Phase any = phase(seeds, end, nullable, list, list ? room : room * 16);
            phases.add(
                    dense && seeds.nextInt(8) > 0
                            ? any.dense(
                                    list ? (int) Math.sqrt(room) + 1 : Math.min(5000, room * 16))
                            : any);
        }
        hugeRow = seeds.nextInt(6) == 0 ? seeds.nextInt(rows) : -1;
        hugeLength =
                pick(
                        seeds,
                        list
                                ? List.of(5_000, 33_000, 70_000)
                                : List.of(300, 5_000, 33_000, 70_000, 70_000, 9 << 20));
        int longest = phases.stream().mapToInt(Phase::longest).max().orElseThrow();
        int childRoom = Math.max(2, list ? room / Math.max(1, longest) : room);
        ColumnOptions inherited = new ColumnOptions(null, options.float16(), false, null);
        for (LogicalType child : childTypes()) {
            children.add(new Lopsided(seeds, child, inherited, format, rows, childRoom, dense));
        }
    }

    private List<LogicalType> childTypes() {
        List<LogicalType> types = type.getChildren();
        return switch (type.getTypeRoot()) {
            case MAP -> List.of(types.get(0).copy(false), types.get(1));
            case MULTISET -> List.of(types.get(0).copy(false), new IntType(false));
            default -> options.dimension() == null ? types : List.of(types.get(0).copy(false));
        };
    }

    private static TreeSet<Integer> ends(Random seeds, int rows) {
        TreeSet<Integer> ends = new TreeSet<>(List.of(rows));
        for (int cuts = pick(seeds, List.of(0, 0, 1, 1, 1, 2, 2, 5)); cuts > 0; cuts--) {
            int nearAnEnd = (int) Math.pow(rows, seeds.nextDouble());
            ends.add(
                    pick(
                            seeds,
                            List.of(nearAnEnd, rows - nearAnEnd, rows / 8, seeds.nextInt(rows))));
        }
        return ends;
    }

    private static Phase phase(Random seeds, int end, boolean nullable, boolean list, int room) {
        int longest =
                Math.min(
                        room,
                        pick(
                                seeds,
                                list
                                        ? List.of(1, 2, 4, 8, 8, 40, 300)
                                        : List.of(1, 8, 8, 40, 300, 5000)));
        return new Phase(
                end,
                nullable ? pick(seeds, List.of(0., 0., 0., 0., .001, .3, .99, .9999, 1., 1.)) : 0,
                pick(seeds, List.of(0., 0., 0., 0., 0., .3, .999, 1.)),
                seeds.nextBoolean() ? longest : 1,
                longest,
                pick(seeds, List.of(1, 1, 2, 5, 200, 5000, ANY, ANY, ASCENDING)),
                pick(seeds, List.of(1, 1, 1, 7, 255, 256, 3000)),
                seeds.nextBoolean());
    }

    /** Rows must be asked for in ascending order. */
    Object valueAt(int row) {
        return valueAt(row, false);
    }

    private Object valueAt(int row, boolean insideHuge) {
        while (row >= phases.get(phase).end()) {
            phase++;
        }
        Phase now = phases.get(phase);
        boolean huge = row == hugeRow;
        if (huge) {
            hugeRow = -1;
        } else if (happens(now.nulls())) {
            return null;
        }
        if (type.is(LogicalTypeRoot.ROW)) {
            GenericRowData fields = new GenericRowData(children.size());
            for (int i = 0; i < children.size(); i++) {
                fields.setField(i, children.get(i).valueAt(row, insideHuge));
            }
            return fields;
        }
        advance(now);
        int length = huge ? hugeLength : length(now, insideHuge);
        return switch (type.getTypeRoot()) {
            case ARRAY ->
                    options.dimension() == null
                            ? items(0, row, length, huge || insideHuge)
                            : items(0, row, options.dimension(), false);
            case MAP, MULTISET ->
                    new MapEntries(
                            items(0, row, length, huge || insideHuge),
                            items(1, row, length, huge || insideHuge));
            case CHAR, VARCHAR -> StringData.fromBytes(text(bytes(length, now.wide())));
            case BINARY, VARBINARY -> bytes(Math.max(length, fewestBytes), now.wide());
            default -> scalar();
        };
    }

    private boolean happens(double share) {
        return share > 0 && random.nextDouble() < share;
    }

    private void advance(Phase now) {
        if (drawn++ % now.repeats() == 0) {
            bits =
                    switch (now.distinct()) {
                        case ASCENDING -> drawn;
                        case ANY -> now.wide() ? random.nextLong() : random.nextInt(1 << 20);
                        default ->
                                random.nextInt(now.distinct())
                                        * (now.wide() ? 0x9E3779B97F4A7C15L : 1);
                    };
        }
    }

    /** Follows from the value, so that few values mean few different strings. */
    private int length(Phase now, boolean insideHuge) {
        int length = now.shortest() + Math.floorMod(bits, now.longest() - now.shortest() + 1);
        return happens(now.empties()) ? 0 : insideHuge ? Math.min(length, 2) : length;
    }

    private GenericArrayData items(int child, int row, int length, boolean insideHuge) {
        Object[] items = new Object[length];
        for (int i = 0; i < length; i++) {
            items[i] = children.get(child).valueAt(row, insideHuge);
        }
        return new GenericArrayData(items);
    }

    private byte[] bytes(int length, boolean wide) {
        byte[] bytes = new byte[length];
        if (wide) {
            new SplittableRandom(bits).nextBytes(bytes);
        } else {
            for (int i = 0; i < length; i++) {
                bytes[i] = (byte) (bits >> (i % 4 * 6));
            }
        }
        return bytes;
    }

    /** Makes UTF-8 of any bytes: ASCII, with an é now and then. */
    private static byte[] text(byte[] bytes) {
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] &= 0x7f;
            if (bytes[i] == 3 && i + 1 < bytes.length) {
                bytes[i++] = (byte) 0xc3;
                bytes[i] = (byte) 0xa9;
            }
        }
        return bytes;
    }

    private Object scalar() {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(bits % 2 == 0);
            case TINYINT -> Byte.valueOf((byte) bits);
            case SMALLINT -> Short.valueOf((short) bits);
            case INTEGER, DATE, INTERVAL_YEAR_MONTH -> Integer.valueOf((int) bits);
            case BIGINT, INTERVAL_DAY_TIME -> Long.valueOf(bits);
            case FLOAT -> Float.valueOf(options.float16() ? bits % 2048 / 8f : anyFloat());
            case DOUBLE -> Double.valueOf(anyDouble());
            case TIME_WITHOUT_TIME_ZONE -> Integer.valueOf(Math.floorMod(bits, 86_400_000));
            case DECIMAL -> decimal((DecimalType) type);
            default ->
                    TimestampData.fromInstant(
                            switch (LogicalTypeChecks.getPrecision(type)) {
                                case 0 -> Instant.ofEpochSecond(bits % (1L << 33));
                                case 3 -> Instant.ofEpochMilli(bits % (1L << 43));
                                case 6 -> Instant.ofEpochSecond(0, bits % (1L << 53) * 1000);
                                default -> Instant.ofEpochSecond(0, bits);
                            });
        };
    }

    /** Any bits but a NaN's payload, which is not kept on the way through Java. */
    private float anyFloat() {
        float value = Float.intBitsToFloat((int) bits);
        return Float.isNaN(value) ? Float.NaN : value;
    }

    private double anyDouble() {
        double value = Double.longBitsToDouble(bits);
        return Double.isNaN(value) ? Double.NaN : value;
    }

    private DecimalData decimal(DecimalType decimal) {
        int digits = decimal.getPrecision();
        if (digits <= 18) {
            return DecimalData.fromUnscaledLong(
                    bits % (long) Math.pow(10, digits), digits, decimal.getScale());
        }
        BigInteger unscaled = BigInteger.valueOf(bits);
        return DecimalData.fromBigDecimal(
                new BigDecimal(
                        digits == 38 ? unscaled.multiply(unscaled.abs()) : unscaled,
                        decimal.getScale()),
                digits,
                decimal.getScale());
    }

    /** The phases of each level, from which a finding can be cut down to a small test. */
    String describe(String indent) {
        StringBuilder text = new StringBuilder(indent + type.getTypeRoot());
        if (hugeRow >= 0) {
            text.append(", of length %d in row %d".formatted(hugeLength, hugeRow));
        }
        phases.forEach(each -> text.append('\n').append(indent).append("- ").append(each));
        children.forEach(child -> text.append('\n').append(child.describe(indent + "    ")));
        return text.toString();
    }
}

package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.BadRowException;
import dev.featuresink.lance.format.ExtensionType;
import dev.featuresink.lance.schema.FlinkTypes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Date;
import org.apache.arrow.memory.util.Float16;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** How Arrow holds a value that Flink has in another form: its size, and the way to write it. */
record ValueEncoding(int width, Writer writer) {
    private static final long MILLIS_PER_DAY = 86_400_000;

    /** Writes the cell {@code at} to the given offset. */
    interface Writer {
        void write(MemorySegment target, int offset, Cells cells, int at);
    }

    static ValueEncoding of(Column column) {
        if (ExtensionType.BFLOAT16.isTypeOf(column.field())) {
            return new ValueEncoding(
                    2,
                    (to, offset, cells, at) ->
                            to.putShort(offset, bfloat16(column, cells.getFloat(at))));
        }
        ArrowType type = column.field().getType();
        return switch (type.getTypeID()) {
            case Int ->
                    column.type() instanceof DecimalType decimal
                            ? unsignedLong(column, decimal)
                            : unsigned(column, ((ArrowType.Int) type).getBitWidth());
            case FloatingPoint ->
                    new ValueEncoding(
                            2,
                            (to, offset, cells, at) ->
                                    to.putShort(offset, half(column, cells.getFloat(at))));
            case Decimal -> decimal(column);
            case Date ->
                    new ValueEncoding(
                            8,
                            (to, offset, cells, at) ->
                                    to.putLong(offset, cells.getInt(at) * MILLIS_PER_DAY));
            case Time -> time(column, (ArrowType.Time) type);

            case Duration -> duration(column, ((ArrowType.Duration) type).getUnit());
            case FixedSizeBinary ->
                    binary(column, ((ArrowType.FixedSizeBinary) type).getByteWidth());
            default ->
                    throw column.refuse("has the type " + type + ", which the sink can't write.");
        };
    }

    private static short half(Column column, float value) {
        short half = Float16.toFloat16(value);
        if ((half & 0x7fff) == 0x7c00 && Float.isFinite(value)) {
            throw column.refuse(
                    "holds float16 values up to 65504, but a row has "
                            + value
                            + ". Scale or clamp such values, or store the column as float32.");
        }
        return half;
    }

    /** Rounds to the nearest, ties to even. */
    private static short bfloat16(Column column, float value) {
        int bits = Float.floatToRawIntBits(value);
        if (Float.isNaN(value)) {
            // Its upper half alone may be an infinity.
            int upper = bits >>> 16;
            return (short) ((upper & 0x7f) == 0 ? upper | 0x40 : upper);
        }
        int rounded = (bits + 0x7fff + (bits >>> 16 & 1)) >>> 16;
        if ((rounded & 0x7fff) == 0x7f80 && Float.isFinite(value)) {
            throw column.refuse(
                    "holds bfloat16 values up to 3.39E38, but a row has "
                            + value
                            + ". Scale or clamp such values.");
        }
        return (short) rounded;
    }

    private static ValueEncoding unsigned(Column column, int bits) {
        LogicalTypeRoot given = column.type().getTypeRoot();
        return new ValueEncoding(
                bits / Byte.SIZE,
                (to, offset, cells, at) -> {
                    long value =
                            switch (given) {
                                case TINYINT -> cells.getByte(at);
                                case SMALLINT -> cells.getShort(at);
                                case INTEGER -> cells.getInt(at);
                                default -> cells.getLong(at);
                            };
                    if (value < 0 || (bits < Long.SIZE && value >> bits != 0)) {
                        throw outOfRange(column, bits, value);
                    }
                    switch (bits) {
                        case Byte.SIZE -> to.put(offset, (byte) value);
                        case Short.SIZE -> to.putShort(offset, (short) value);
                        case Integer.SIZE -> to.putInt(offset, (int) value);
                        default -> to.putLong(offset, value);
                    }
                });
    }

    private static ValueEncoding unsignedLong(Column column, DecimalType type) {
        return new ValueEncoding(
                Long.BYTES,
                (to, offset, cells, at) -> {
                    BigDecimal given = cells.getDecimal(at, type.getPrecision(), 0).toBigDecimal();
                    BigInteger whole = given.toBigInteger();
                    if (whole.signum() < 0
                            || whole.bitLength() > Long.SIZE
                            || new BigDecimal(whole).compareTo(given) != 0) {
                        throw outOfRange(column, Long.SIZE, given);
                    }
                    to.putLong(offset, whole.longValue());
                });
    }

    private static BadRowException outOfRange(Column column, int bits, Number value) {
        return column.refuse(
                "holds integers from 0 to %s, but a row has %s. Filter such rows out, or clamp the value."
                        .formatted(Long.toUnsignedString(-1L >>> (Long.SIZE - bits)), value));
    }

    private static ValueEncoding decimal(Column column) {
        int precision = LogicalTypeChecks.getPrecision(column.type());
        int scale = LogicalTypeChecks.getScale(column.type());
        long compactBound = BigInteger.TEN.pow(Math.min(precision, 18)).longValueExact();
        return new ValueEncoding(
                16,
                (to, offset, cells, at) -> {
                    DecimalData value = cells.getDecimal(at, precision, scale);
                    if (value.isCompact() && value.scale() == scale) {
                        long unscaled = value.toUnscaledLong();
                        if (-compactBound < unscaled && unscaled < compactBound) {
                            to.putLong(offset, unscaled);
                            to.putLong(offset + 8, unscaled >> 63);
                            return;
                        }
                    }
                    BigDecimal given = value.toBigDecimal();
                    BigDecimal scaled = given.setScale(scale, RoundingMode.DOWN);
                    if (scaled.precision() > precision || scaled.compareTo(given) != 0) {
                        throw column.refuse(
                                "is DECIMAL(%d, %d), but a row has %s. Round or cast the value."
                                        .formatted(precision, scale, given.toPlainString()));
                    }
                    to.putLong(offset, scaled.unscaledValue().longValue());
                    to.putLong(offset + 8, scaled.unscaledValue().shiftRight(64).longValue());
                });
    }

    private static ValueEncoding time(Column column, ArrowType.Time type) {
        long ticksPerMilli = FlinkTypes.ticksPerSecond(type.getUnit()) / 1000;
        return new ValueEncoding(
                type.getBitWidth() / 8,
                (to, offset, cells, at) -> {
                    int millis = cells.getInt(at);
                    if (millis < 0 || millis >= MILLIS_PER_DAY) {
                        throw column.refuse(
                                "holds times of day, from 0 to 86399999 ms, but a row has "
                                        + millis
                                        + " ms.");
                    }
                    if (ticksPerMilli == 1) {
                        to.putInt(offset, millis);
                    } else {
                        to.putLong(offset, millis * ticksPerMilli);
                    }
                });
    }

    private static ValueEncoding duration(Column column, TimeUnit unit) {
        long ticksPerMilli = FlinkTypes.ticksPerSecond(unit) / 1000;
        return new ValueEncoding(
                8,
                (to, offset, cells, at) -> {
                    try {
                        to.putLong(offset, Math.multiplyExact(cells.getLong(at), ticksPerMilli));
                    } catch (ArithmeticException overflow) {
                        throw column.refuse(
                                "holds durations up to %d ms, but a row has %d ms."
                                        .formatted(
                                                Long.MAX_VALUE / ticksPerMilli, cells.getLong(at)));
                    }
                });
    }

    private static ValueEncoding binary(Column column, int width) {
        return new ValueEncoding(
                width,
                (to, offset, cells, at) -> {
                    byte[] value = cells.getBinary(at);
                    if (value.length != width) {
                        throw column.refuse(
                                "holds %d bytes, but a row has %d.".formatted(width, value.length));
                    }
                    to.put(offset, value);
                });
    }
}

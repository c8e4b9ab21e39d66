package dev.featuresink.lance.arrow.write;

import dev.featuresink.lance.schema.FlinkTypes;
import java.time.Instant;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Builds a column of timestamps, in the unit that the table has for them. */
final class TimestampBuilder extends FixedWidthBuilder {
    private static final long NANOS_PER_SECOND = 1_000_000_000;

    private final TimeUnit unit;
    private final int precision;

    TimestampBuilder(Column column, BatchMemory memory) {
        super(column, memory, Long.BYTES);
        this.unit = ((ArrowType.Timestamp) column.field().getType()).getUnit();
        this.precision = LogicalTypeChecks.getPrecision(column.type());
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        values.putLong(index, ticks(cells.getTimestamp(at, precision)));
    }

    @Override
    void setValue(int index, RowData row, int at) {
        values.putLong(index, ticks(row.getTimestamp(at, precision)));
    }

    private long ticks(TimestampData time) {
        long millis = time.getMillisecond();
        try {
            return switch (unit) {
                case SECOND -> Math.floorDiv(millis, 1000);
                case MILLISECOND -> millis;
                case MICROSECOND -> exactly(millis, 1000, time.getNanoOfMillisecond() / 1000);
                case NANOSECOND -> exactly(millis, 1_000_000, time.getNanoOfMillisecond());
            };
        } catch (ArithmeticException overflow) {
            throw column.refuse(
                    "holds timestamps from %s to %s, but a row has %s. Filter such rows out, or use a lower precision."
                            .formatted(
                                    instant(Long.MIN_VALUE),
                                    instant(Long.MAX_VALUE),
                                    time.toInstant()));
        }
    }

    private static long exactly(long millis, long ticksPerMilli, long rest) {
        // Before 1970 the product alone can overflow although the sum fits.
        return millis < 0
                ? Math.addExact(Math.multiplyExact(millis + 1, ticksPerMilli), rest - ticksPerMilli)
                : Math.addExact(Math.multiplyExact(millis, ticksPerMilli), rest);
    }

    private Instant instant(long ticks) {
        long perSecond = FlinkTypes.ticksPerSecond(unit);
        return Instant.ofEpochSecond(
                ticks / perSecond, ticks % perSecond * (NANOS_PER_SECOND / perSecond));
    }
}

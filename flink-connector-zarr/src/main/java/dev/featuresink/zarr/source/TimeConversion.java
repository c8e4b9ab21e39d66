package dev.featuresink.zarr.source;

import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.CfCalendar;
import dev.featuresink.zarr.format.CfTime;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.Locale;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Shows the times of any calendar as a TIMESTAMP, a DATE or text. */
final class TimeConversion {
    private static final int DAY = 86_400;
    private static final long MAX_DAYS = 365L * 1_000_000;

    private final ArrayMetadata array;
    private final CfTime encoding;
    private final LogicalType type;
    private final int nanosPerTick;

    TimeConversion(ArrayMetadata array, LogicalType type) {
        this.array = array;
        this.encoding = CfTime.of(array).orElseThrow();
        this.type = type;
        int precision =
                type.is(LogicalTypeFamily.TIMESTAMP) ? LogicalTypeChecks.getPrecision(type) : 9;
        this.nanosPerTick = (int) Math.pow(10, 9 - precision);
    }

    CfTime encoding() {
        return encoding;
    }

    void store(Instant time, ColumnValues target, int at) {
        long day = Math.floorDiv(time.getEpochSecond(), DAY);
        int second = Math.floorMod(time.getEpochSecond(), DAY);
        int nanos = time.getNano() - time.getNano() % nanosPerTick;
        if (Math.abs(day) > MAX_DAYS) {
            throw array.error(
                    "it holds a time a million years away. Declare the column as a number");
        }
        if (type.is(LogicalTypeRoot.VARCHAR)) {
            target.objects[at] = text(day, second, nanos).getBytes(StandardCharsets.UTF_8);
        } else if (type.is(LogicalTypeRoot.DATE)) {
            target.longs[at] = gregorian(day);
        } else {
            long millis = (gregorian(day) * DAY + second) * 1000 + nanos / 1_000_000;
            target.objects[at] = TimestampData.fromEpochMillis(millis, nanos % 1_000_000);
        }
    }

    /** The Gregorian day with the same year, month and day of the month. */
    private long gregorian(long day) {
        if (encoding.calendar().isGregorianOn(day)) {
            return day;
        }
        CfCalendar.Day date = encoding.calendar().dayOf(day);
        try {
            return LocalDate.of(date.year(), date.month(), date.dayOfMonth()).toEpochDay();
        } catch (DateTimeException e) {
            throw array.error(
                    "its calendar has %s, which SQL's doesn't. Declare the column as STRING"
                            .formatted(text(day, 0, 0)));
        }
    }

    private String text(long day, int second, int nanos) {
        CfCalendar.Day date = encoding.calendar().dayOf(day);
        LocalTime time = LocalTime.ofSecondOfDay(second);
        return String.format(
                        Locale.ROOT,
                        "%04d-%02d-%02d %tT",
                        date.year(),
                        date.month(),
                        date.dayOfMonth(),
                        time)
                + (nanos == 0 ? "" : String.format(Locale.ROOT, ".%09d", nanos));
    }
}

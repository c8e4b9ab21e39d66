package dev.featuresink.lance.commit;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** A period of event time that gets a tag. Periods are in UTC, and are numbered from 1970 on. */
@Internal
public enum TagPeriod {
    DAILY(Duration.ofDays(1), "uuuu-MM-dd"),
    HOURLY(Duration.ofHours(1), "uuuu-MM-dd'T'HH"),
    /** The suffix keeps an hourly job's tag from passing for one of these. */
    TWO_HOURS(Duration.ofHours(2), "uuuu-MM-dd'T'HH'-2h'");

    private final long millis;
    private final String pattern;

    TagPeriod(Duration length, String pattern) {
        this.millis = length.toMillis();
        this.pattern = pattern;
    }

    /** The number of the period that a time is in. */
    long numberOf(long time) {
        return Math.floorDiv(time, millis);
    }

    /** A tag is named after the start of its period. Lance allows no space or colon in it. */
    String tagOf(long number) {
        return DateTimeFormatter.ofPattern(pattern, Locale.ROOT)
                .format(Instant.ofEpochMilli(number * millis).atOffset(ZoneOffset.UTC));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}

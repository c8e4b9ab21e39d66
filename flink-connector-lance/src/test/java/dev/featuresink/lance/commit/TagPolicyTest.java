package dev.featuresink.lance.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.EventTime;
import dev.featuresink.lance.commit.recovery.DueTags;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TagPolicyTest {
    private static List<String> due(TagPolicy policy, long previous, long reached) {
        return policy.dueAt(new EventTime(previous, reached)).map(DueTags::names).orElse(List.of());
    }

    private static long millis(String time) {
        return time == null ? EventTime.NONE : Instant.parse(time + "Z").toEpochMilli();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    HOURLY    |   | 2026-01-31T10:00:00 | 2026-01-31T10:59:59.999 | ''
                    HOURLY    |   | 2026-01-31T10:59:59 | 2026-01-31T11:00:00     | 2026-01-31T10
                    HOURLY    |   | 2026-01-31T22:10:00 | 2026-02-01T00:30:00     | 2026-01-31T22 2026-01-31T23
                    HOURLY    | 1 | 2026-01-31T22:10:00 | 2026-02-01T00:30:00     | 2026-01-31T23
                    HOURLY    |   |                     | 2026-01-31T10:30:00     | 2026-01-31T09
                    HOURLY    |   |                     |                         | ''
                    TWO_HOURS |   | 2026-01-31T10:30:00 | 2026-01-31T11:30:00     | ''
                    TWO_HOURS |   | 2026-01-31T11:30:00 | 2026-01-31T12:00:00     | 2026-01-31T10-2h
                    DAILY     |   | 1969-12-30T23:00:00 | 1969-12-31T01:00:00     | 1969-12-30
                    """)
    void commitTagsThePeriodsThatItCompletes(
            TagPeriod period, Integer retained, String previous, String reached, String tags) {
        assertThat(
                        String.join(
                                " ",
                                due(
                                        new TagPolicy(period, retained),
                                        millis(previous),
                                        millis(reached))))
                .isEqualTo(tags);
    }

    @Test
    void wildWatermarkMakesFewTagsOrNone() {
        TagPolicy daily = new TagPolicy(TagPeriod.DAILY, null);

        assertThat(due(daily, 0, millis("3000-01-01T00:00:00")))
                .hasSize(366)
                .endsWith("2999-12-31");
        assertThat(due(daily, 0, Long.MAX_VALUE - 1)).isEmpty();
        assertThat(due(daily, EventTime.NONE, Long.MIN_VALUE + 1)).isEmpty();
    }
}

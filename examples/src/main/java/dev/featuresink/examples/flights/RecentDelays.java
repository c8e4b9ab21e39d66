package dev.featuresink.examples.flights;

import java.time.Duration;
import java.util.IntSummaryStatistics;
import java.util.List;

/** What the flights of the hour before say about an airport. */
final class RecentDelays {
    static final int FEATURES = 4;
    static final long WINDOW_MILLIS = Duration.ofHours(1).toMillis();
    private static final int LATE_MINUTES = 15;

    private RecentDelays() {}

    /** The number of flights, their mean and longest delay, and the share that were late. */
    static float[] of(List<FlightFeatures> flights) {
        if (flights.isEmpty()) {
            return new float[FEATURES];
        }
        IntSummaryStatistics delays =
                flights.stream().mapToInt(FlightFeatures::delay).summaryStatistics();
        double late =
                (double) flights.stream().filter(each -> each.delay() >= LATE_MINUTES).count();
        return new float[] {
            (float) flights.size(),
            (float) delays.getAverage(),
            (float) delays.getMax(),
            (float) (late / flights.size())
        };
    }
}

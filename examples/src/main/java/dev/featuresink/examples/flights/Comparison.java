package dev.featuresink.examples.flights;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How a table's rows differ from what a computation without Flink gives. */
record Comparison(long missing, long extra) {
    static Comparison of(List<FlightFeatures> flights, List<FlightFeatures> tableRows) {
        List<FlightFeatures> expected = flights;
        for (Airport airport : Airport.values()) {
            expected = withRecentDelays(expected, airport);
        }
        Map<FlightFeatures, Long> surplus = new HashMap<>();
        tableRows.forEach(row -> surplus.merge(row, 1L, Long::sum));
        expected.forEach(row -> surplus.merge(row, -1L, Long::sum));
        return new Comparison(
                surplus.values().stream().mapToLong(count -> Math.max(0, -count)).sum(),
                surplus.values().stream().mapToLong(count -> Math.max(0, count)).sum());
    }

    private static List<FlightFeatures> withRecentDelays(
            List<FlightFeatures> inTimeOrder, Airport airport) {
        Map<String, Deque<FlightFeatures>> windows = new HashMap<>();
        List<FlightFeatures> rows = new ArrayList<>();
        for (FlightFeatures flight : inTimeOrder) {
            long time = flight.eventTime();
            Deque<FlightFeatures> window =
                    windows.computeIfAbsent(airport.of(flight), code -> new ArrayDeque<>());
            window.addLast(flight);
            while (window.getFirst().eventTime() < time - RecentDelays.WINDOW_MILLIS) {
                window.removeFirst();
            }
            List<FlightFeatures> earlier =
                    window.stream().filter(other -> other.eventTime() < time).toList();
            rows.add(flight.plus(RecentDelays.of(earlier)));
        }
        return rows;
    }
}

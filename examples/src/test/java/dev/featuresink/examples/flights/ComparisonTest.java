package dev.featuresink.examples.flights;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class ComparisonTest {
    private static final List<FlightFeatures> FLIGHTS =
            List.of(flight(0, 15), flight(0, -5), flight(60, 40), flight(61, 0));
    // The hour before includes its first minute, but not the flight's own.
    private static final List<FlightFeatures> ROWS =
            List.of(
                    flight(0, 15, 0, 0, 0, 0, 0, 0, 0, 0),
                    flight(0, -5, 0, 0, 0, 0, 0, 0, 0, 0),
                    flight(60, 40, 2, 5, 15, 0.5f, 2, 5, 15, 0.5f),
                    flight(61, 0, 1, 40, 40, 1, 1, 40, 40, 1));

    private static FlightFeatures flight(int minute, int delay, float... features) {
        LocalDateTime date = LocalDateTime.of(2001, 1, 1, 0, 0).plusMinutes(minute);
        return new FlightFeatures(date, delay, 100, "LAX", "SFO", features);
    }

    @Test
    void theRightRowsMatchInAnyOrder() {
        List<FlightFeatures> reversed = new ArrayList<>(ROWS);
        Collections.reverse(reversed);
        assertThat(Comparison.of(FLIGHTS, reversed)).isEqualTo(new Comparison(0, 0));
    }

    @Test
    void aDoubledRowDoesNotHideALostOne() {
        List<FlightFeatures> rows = new ArrayList<>(ROWS);
        rows.set(0, ROWS.get(1));
        assertThat(Comparison.of(FLIGHTS, rows)).isEqualTo(new Comparison(1, 1));
    }

    @Test
    void aWrongFeatureIsFound() {
        List<FlightFeatures> rows = new ArrayList<>(ROWS);
        rows.set(3, flight(61, 0, 1, 40, 40, 1, 1, 40, 41, 1));
        assertThat(Comparison.of(FLIGHTS, rows)).isEqualTo(new Comparison(1, 1));
    }
}

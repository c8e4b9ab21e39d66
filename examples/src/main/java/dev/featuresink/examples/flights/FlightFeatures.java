package dev.featuresink.examples.flights;

import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/**
 * One flight, and one row of the table.
 *
 * @param delay in minutes
 * @param distance in miles
 * @param features the {@link RecentDelays} of the origin, then those of the destination
 */
@SuppressWarnings("ArrayRecordComponent") // Equality looks into the array.
public record FlightFeatures(
        LocalDateTime date,
        int delay,
        int distance,
        String origin,
        String destination,
        float[] features)
        implements Serializable {
    static final int DIMENSION = Airport.values().length * RecentDelays.FEATURES;

    // Left to itself, Flink would serialize the date with Kryo.
    static final TypeInformation<FlightFeatures> TYPE =
            Types.POJO(
                    FlightFeatures.class,
                    Map.of(
                            "date", Types.LOCAL_DATE_TIME,
                            "delay", Types.INT,
                            "distance", Types.INT,
                            "origin", Types.STRING,
                            "destination", Types.STRING,
                            "features", Types.PRIMITIVE_ARRAY(Types.FLOAT)));

    long eventTime() {
        return date.toInstant(ZoneOffset.UTC).toEpochMilli();
    }

    FlightFeatures plus(float[] more) {
        float[] all = Arrays.copyOf(features, features.length + more.length);
        System.arraycopy(more, 0, all, features.length, more.length);
        return new FlightFeatures(date, delay, distance, origin, destination, all);
    }

    private List<Object> values() {
        return List.of(date, delay, distance, origin, destination, Arrays.toString(features));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof FlightFeatures flight && values().equals(flight.values());
    }

    @Override
    public int hashCode() {
        return values().hashCode();
    }

    @Override
    public String toString() {
        return values().stream().map(String::valueOf).collect(Collectors.joining("  "));
    }
}

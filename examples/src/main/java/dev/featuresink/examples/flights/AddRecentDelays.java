package dev.featuresink.examples.flights;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Adds an airport's {@link RecentDelays} to each of its flights. A flight waits for the watermark,
 * so that its features don't depend on the order of arrival, and a replay gives the same ones.
 */
final class AddRecentDelays extends KeyedProcessFunction<String, FlightFeatures, FlightFeatures> {
    private static final long serialVersionUID = 1L;

    @SuppressWarnings("NullAway.Init") // Set by open().
    private transient MapState<Long, List<FlightFeatures>> flightsByTime;

    @Override
    public void open(OpenContext context) {
        flightsByTime =
                getRuntimeContext()
                        .getMapState(
                                new MapStateDescriptor<>(
                                        "flights", Types.LONG, Types.LIST(FlightFeatures.TYPE)));
    }

    @Override
    public void processElement(
            FlightFeatures flight, Context context, Collector<FlightFeatures> out)
            throws Exception {
        long time = flight.eventTime();
        List<FlightFeatures> flights =
                Objects.requireNonNullElseGet(flightsByTime.get(time), ArrayList::new);
        flights.add(flight);
        flightsByTime.put(time, flights);
        context.timerService().registerEventTimeTimer(time);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<FlightFeatures> out)
            throws Exception {
        List<FlightFeatures> recent = new ArrayList<>();
        Iterator<Map.Entry<Long, List<FlightFeatures>>> entries = flightsByTime.iterator();
        while (entries.hasNext()) {
            Map.Entry<Long, List<FlightFeatures>> entry = entries.next();
            if (entry.getKey() < time - RecentDelays.WINDOW_MILLIS) {
                entries.remove();
            } else if (entry.getKey() < time) {
                recent.addAll(entry.getValue());
            }
        }
        float[] features = RecentDelays.of(recent);
        flightsByTime.get(time).forEach(flight -> out.collect(flight.plus(features)));
    }
}

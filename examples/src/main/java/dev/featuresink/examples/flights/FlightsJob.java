package dev.featuresink.examples.flights;

import dev.featuresink.common.WriteMode;
import dev.featuresink.lance.LanceSink;
import java.util.List;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The pipeline: flights in time order, features by airport, and the Lance sink. */
final class FlightsJob {
    private static final int CHECKPOINTS = 8;

    private FlightsJob() {}

    static JobExecutionResult run(List<FlightFeatures> flights, TableDirectory table)
            throws Exception {
        Configuration config = new Configuration();
        config.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
        config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 1);
        config.set(RestOptions.BIND_ADDRESS, "127.0.0.1");
        config.set(JobManagerOptions.BIND_HOST, "127.0.0.1");
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.createLocalEnvironment(2, config);
        env.enableCheckpointing(500);
        env.getCheckpointConfig().setMinPauseBetweenCheckpoints(400);

        DataStream<FlightFeatures> rows = replay(env, flights);
        for (Airport airport : Airport.values()) {
            rows =
                    rows.keyBy(airport::of, Types.STRING)
                            .process(new AddRecentDelays(), FlightFeatures.TYPE);
        }
        rows.sinkTo(
                LanceSink.builder(FlightFeatures.class)
                        .setPath(table.path())
                        .setVectorDimension("features", FlightFeatures.DIMENSION)
                        .setWriteMode(WriteMode.OVERWRITE)
                        .build());
        rows.process(new CrashOnce(table, flights.size())).setParallelism(1);

        return env.execute("Flight features");
    }

    /** Lets a share of the flights through at each checkpoint, as if they were still arriving. */
    private static DataStream<FlightFeatures> replay(
            StreamExecutionEnvironment env, List<FlightFeatures> flights) {
        DataGeneratorSource<FlightFeatures> source =
                new DataGeneratorSource<>(
                        index -> flights.get(index.intValue()),
                        flights.size(),
                        RateLimiterStrategy.perCheckpoint(flights.size() / CHECKPOINTS + 1),
                        FlightFeatures.TYPE);
        WatermarkStrategy<FlightFeatures> inTimeOrder =
                WatermarkStrategy.<FlightFeatures>forMonotonousTimestamps()
                        .withTimestampAssigner((flight, previous) -> flight.eventTime());
        return env.fromSource(source, inTimeOrder, "flights").setParallelism(1);
    }
}

package dev.featuresink.zarr.functions;

import org.apache.flink.annotation.PublicEvolving;

/** {@code rmse(predicted, observed)}: the root of the mean squared difference. */
@PublicEvolving
public final class Rmse extends MeanError {
    private static final long serialVersionUID = 1L;

    @Override
    double measure(double difference) {
        return difference * difference;
    }

    @Override
    double finish(double mean) {
        return Math.sqrt(mean);
    }
}

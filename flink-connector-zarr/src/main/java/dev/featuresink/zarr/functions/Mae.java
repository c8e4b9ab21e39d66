package dev.featuresink.zarr.functions;

import org.apache.flink.annotation.PublicEvolving;

/** {@code mae(predicted, observed)}: the mean absolute difference. */
@PublicEvolving
public final class Mae extends MeanError {
    private static final long serialVersionUID = 1L;

    @Override
    double measure(double difference) {
        return Math.abs(difference);
    }

    @Override
    double finish(double mean) {
        return mean;
    }
}

package dev.featuresink.zarr.functions;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.functions.AggregateFunction;
import org.jspecify.annotations.Nullable;

/** The mean of some measure of the difference of two numbers. A pair with a NULL is left out. */
@Internal
public abstract class MeanError extends AggregateFunction<Double, MeanError.Sum> {
    private static final long serialVersionUID = 1L;

    /** The accumulator, which is part of a job's state. */
    @Internal
    public static final class Sum {
        public double total;
        public long count;
    }

    abstract double measure(double difference);

    abstract double finish(double mean);

    @Override
    public Sum createAccumulator() {
        return new Sum();
    }

    public void accumulate(Sum sum, @Nullable Double predicted, @Nullable Double observed) {
        add(sum, predicted, observed, 1);
    }

    public void retract(Sum sum, @Nullable Double predicted, @Nullable Double observed) {
        add(sum, predicted, observed, -1);
    }

    private void add(Sum sum, @Nullable Double predicted, @Nullable Double observed, int times) {
        if (predicted != null && observed != null) {
            sum.total += times * measure(predicted - observed);
            sum.count += times;
        }
    }

    public void merge(Sum sum, Iterable<Sum> others) {
        for (Sum other : others) {
            sum.total += other.total;
            sum.count += other.count;
        }
    }

    @Override
    public @Nullable Double getValue(Sum sum) {
        // Retractions can leave a rounding error below zero.
        return sum.count == 0 ? null : finish(Math.max(0, sum.total) / (double) sum.count);
    }
}

package dev.featuresink.e2e.benchmark;

import java.util.Collection;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** Measurements of one quantity, in ascending order. */
public record Statistics(List<Double> values) {

    public Statistics {
        values = values.stream().sorted().toList();
    }

    public static <T> Statistics of(Collection<T> items, ToDoubleFunction<T> quantity) {
        return new Statistics(items.stream().map(quantity::applyAsDouble).toList());
    }

    public double median() {
        return (values.get((values.size() - 1) / 2) + values.get(values.size() / 2)) / 2;
    }

    /** By nearest rank. */
    public double percentile(int percent) {
        return values.get(Math.max(0, (values.size() * percent + 99) / 100 - 1));
    }

    public double min() {
        return values.get(0);
    }

    public double max() {
        return values.get(values.size() - 1);
    }

    /** The median and the range, each in a format such as {@code %.2f}. */
    public String format(String number) {
        return String.format(
                java.util.Locale.ROOT,
                number + " (" + number + "–" + number + ")",
                median(),
                min(),
                max());
    }
}

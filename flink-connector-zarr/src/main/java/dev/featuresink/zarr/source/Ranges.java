package dev.featuresink.zarr.source;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * Positions along one dimension.
 *
 * @param bounds ascending pairs of a first position and the one after the last
 */
@Internal
public record Ranges(List<Long> bounds) {
    static Ranges of(long from, long to) {
        return new Ranges(from < to ? List.of(from, to) : List.of());
    }

    /** The number of rows in a box. A table's shape is checked, so it can't overflow. */
    static long volume(List<Ranges> box) {
        return box.stream().mapToLong(Ranges::size).reduce(1, (rows, size) -> rows * size);
    }

    int count() {
        return bounds.size() / 2;
    }

    long start(int range) {
        return bounds.get(2 * range);
    }

    long end(int range) {
        return bounds.get(2 * range + 1);
    }

    long size() {
        return IntStream.range(0, count()).mapToLong(i -> end(i) - start(i)).sum();
    }

    /** The first range that ends after a position, or {@link #count} if there is none. */
    int rangeAfter(long position) {
        int found = Collections.binarySearch(bounds, position);
        return (found < 0 ? -found - 1 : found + 1) / 2;
    }

    /** The positions from {@code first} to {@code last}, both included. */
    Ranges between(long first, long last) {
        Builder part = new Builder();
        for (int i = rangeAfter(first); i < count() && start(i) <= last; i++) {
            part.add(Math.max(first, start(i)), Math.min(last, end(i) - 1) + 1);
        }
        return part.build();
    }

    /** The last position of the chunk that holds this one. */
    static long lastInChunk(long position, long chunkLength) {
        long first = position - position % chunkLength;
        return first + Math.min(chunkLength - 1, Long.MAX_VALUE - first);
    }

    /** Collects ascending ranges, and joins those that touch. */
    static final class Builder {
        private final List<Long> bounds = new ArrayList<>();

        void add(long from, long to) {
            if (!bounds.isEmpty() && bounds.get(bounds.size() - 1) == from) {
                bounds.set(bounds.size() - 1, to);
            } else {
                bounds.add(from);
                bounds.add(to);
            }
        }

        Ranges build() {
            return new Ranges(List.copyOf(bounds));
        }
    }
}

package dev.featuresink.zarr.source;

import dev.featuresink.common.UnrecoverableException;
import java.util.ArrayList;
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

    static Ranges union(List<Ranges> ascending) {
        Builder all = new Builder();
        for (Ranges part : ascending) {
            for (int i = 0; i < part.count(); i++) {
                all.add(part.start(i), part.end(i));
            }
        }
        return all.build();
    }

    /** The number of rows in a box. */
    static long volume(List<Ranges> box) {
        try {
            return box.stream().mapToLong(Ranges::size).reduce(1, Math::multiplyExact);
        } catch (ArithmeticException e) {
            throw new UnrecoverableException(
                    "The table's dimensions multiply to more than 2^63 rows. Declare fewer"
                            + " columns.",
                    e);
        }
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

    /** How many chunks of this length have any of the positions. */
    long chunkCount(long chunkLength) {
        long chunks = 0;
        long counted = -1;
        for (int i = 0; i < count(); i++) {
            long last = (end(i) - 1) / chunkLength;
            chunks += last - Math.max(counted, start(i) / chunkLength - 1);
            counted = last;
        }
        return chunks;
    }

    /** Groups the positions by chunk, for chunks of this length. Empty groups are left out. */
    List<Ranges> cut(long chunkLength) {
        List<Ranges> pieces = new ArrayList<>();
        Builder piece = new Builder();
        long chunk = count() == 0 ? 0 : start(0) / chunkLength;
        for (int i = 0; i < count(); i++) {
            for (long from = start(i); from < end(i); from = (chunk + 1) * chunkLength) {
                if (from / chunkLength != chunk) {
                    pieces.add(piece.build());
                    piece = new Builder();
                    chunk = from / chunkLength;
                }
                piece.add(from, Math.min(end(i), (chunk + 1) * chunkLength));
            }
        }
        if (count() > 0) {
            pieces.add(piece.build());
        }
        return pieces;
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

package dev.featuresink.common.lanes;

import java.util.BitSet;
import java.util.Comparator;
import java.util.stream.IntStream;

/** The order in which a lane emits what is left of a step. {@link Lane} explains the parts. */
final class StepOrder {
    private final int[] parts;

    /** For each place in the order, the earliest time from there on, later steps included. */
    private final long[] earliestFrom;

    private int place;

    /** A part that the lane has begun goes first, then the retractions, then the earliest piece. */
    StepOrder(Lane lane, Lookahead.Times times) {
        BitSet finished = lane.finishedParts();
        long[] ofPieces = times.ofPieces();
        parts =
                IntStream.rangeClosed(0, ofPieces.length)
                        .filter(part -> !finished.get(part))
                        .boxed()
                        .sorted(
                                Comparator.<Integer, Boolean>comparing(part -> part != lane.part())
                                        .thenComparingLong(
                                                part ->
                                                        part == 0
                                                                ? Long.MIN_VALUE
                                                                : ofPieces[part - 1]))
                        .mapToInt(Integer::intValue)
                        .toArray();
        earliestFrom = new long[parts.length + 1];
        earliestFrom[parts.length] = times.ofLaterSteps();
        for (int i = parts.length - 1; i >= 0; i--) {
            earliestFrom[i] =
                    Math.min(
                            earliestFrom[i + 1],
                            parts[i] == 0 ? Long.MAX_VALUE : ofPieces[parts[i] - 1]);
        }
    }

    boolean isDone() {
        return place == parts.length;
    }

    int part() {
        return parts[place];
    }

    void finishPart() {
        place++;
    }

    long earliestLeft() {
        return earliestFrom[place];
    }
}

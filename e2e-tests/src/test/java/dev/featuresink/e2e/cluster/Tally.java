package dev.featuresink.e2e.cluster;

import java.util.stream.LongStream;

/** How a table's ids differ from the ids that were sent, 0 to {@code sent - 1}, once each. */
record Tally(long lost, long doubled, long neverSent) {
    static final Tally EXACT = new Tally(0, 0, 0);

    static Tally of(long[] ids, long sent) {
        long[] known = LongStream.of(ids).filter(id -> id >= 0 && id < sent).toArray();
        long distinct = LongStream.of(known).distinct().count();
        return new Tally(sent - distinct, known.length - distinct, ids.length - known.length);
    }
}

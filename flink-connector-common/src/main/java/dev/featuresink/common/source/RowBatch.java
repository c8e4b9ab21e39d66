package dev.featuresink.common.source;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** Consecutive rows of one split, which the fetcher thread has loaded and the task thread emits. */
@Internal
public interface RowBatch {
    boolean hasNext();

    /** The next row. It is valid until the next call, or until the batch is closed. */
    RowData next();

    /**
     * Where a restored reader must resume the split to get the rows after the one that {@link
     * #next} returned last. Each format has its own kind of position.
     */
    long resumePosition();

    /** Frees the batch's memory. It is called exactly once, on any thread. */
    default void close() {}

    /** The batch of a split that has a single row, at position 0. */
    static RowBatch of(RowData onlyRow) {
        return new RowBatch() {
            private boolean emitted;

            @Override
            public boolean hasNext() {
                return !emitted;
            }

            @Override
            public RowData next() {
                emitted = true;
                return onlyRow;
            }

            @Override
            public long resumePosition() {
                return 1;
            }
        };
    }
}

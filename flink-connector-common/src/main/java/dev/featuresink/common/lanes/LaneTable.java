package dev.featuresink.common.lanes;

import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * A table as one lane reads it. One thread uses it, and reads one step at a time.
 *
 * @param <C> the format's cursor
 */
@Internal
public interface LaneTable<C> extends Closeable {
    /**
     * Finds out how far the table goes now. The result grows with the table, in all lanes alike.
     */
    long look(C cursor) throws IOException;

    /** The step at a cursor, or nothing if the last {@link #look} has found no more. */
    Optional<Step<C>> stepAt(C cursor) throws IOException;

    /** Whether a bounded read is complete at this cursor. */
    boolean endsAt(C cursor);
}

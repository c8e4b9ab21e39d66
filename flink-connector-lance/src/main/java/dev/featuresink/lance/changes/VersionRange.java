package dev.featuresink.lance.changes;

import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The versions that a source goes through, beyond what its {@code Scan} says.
 *
 * @param after if not null, the source begins with the changes after this version
 * @param end if not null, the last version that is read
 * @param waits whether the source waits for versions that are yet to come
 */
@Internal
public record VersionRange(
        @Nullable Long after, @Nullable Long end, boolean waits, @Nullable Consumer consumer)
        implements Serializable {
    /** The name under which the source stores its position with the table, and for how long. */
    @Internal
    public record Consumer(String id, Duration lifetime) implements Serializable {}

    /** Whether a plain scan could read this. */
    public boolean isPlain() {
        return after == null && end == null && consumer == null;
    }
}

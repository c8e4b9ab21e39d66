package dev.featuresink.lance.lookup;

import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * How lookups and searches use their table.
 *
 * @param refresh how long they stay on a version before they look for a newer one
 * @param refreshOnMiss the same, for a lookup that finds no row
 * @param retries how often a query is repeated after a storage error
 */
@Internal
public record RefreshPolicy(Duration refresh, Duration refreshOnMiss, int retries)
        implements Serializable {
    /** A policy that treats a miss like any other lookup. */
    public RefreshPolicy(Duration refresh, int retries) {
        this(refresh, refresh, retries);
    }
}

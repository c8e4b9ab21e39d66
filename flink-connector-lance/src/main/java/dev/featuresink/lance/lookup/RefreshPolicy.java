package dev.featuresink.lance.lookup;

import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * How lookups and searches use their table.
 *
 * @param refresh how long they stay on a version before they look for a newer one
 * @param retries how often a query is repeated after a storage error
 */
@Internal
public record RefreshPolicy(Duration refresh, int retries) implements Serializable {}

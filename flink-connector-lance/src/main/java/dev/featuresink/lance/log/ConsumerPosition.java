package dev.featuresink.lance.log;

import java.time.Instant;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The position that a reader with a {@code consumer-id} has stored with a table.
 *
 * @param nextVersion the first version that the reader has not finished
 * @param expirationTime when the position stops holding versions, unless it is stored again before
 */
@PublicEvolving
public record ConsumerPosition(
        String id, long nextVersion, Instant updateTime, Instant expirationTime) {}

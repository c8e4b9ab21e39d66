package dev.featuresink.lance.log;

import java.time.Instant;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * A name for a version. The version's figures are null if another program has deleted it.
 *
 * @param time when the version was committed
 * @param watermark as in {@link Commit}
 * @param rows without the deleted ones
 */
@PublicEvolving
public record Tag(
        String name,
        long version,
        @Nullable Instant time,
        @Nullable Instant watermark,
        @Nullable Long rows) {}

package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * The result of committing one committable.
 *
 * @param skipped whether the table already had the committable
 */
@Internal
public record CommitOutcome(boolean skipped, long orphansDeleted, long millis, TableStats table) {}

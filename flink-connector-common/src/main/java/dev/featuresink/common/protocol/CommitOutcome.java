package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * How a committable came to be in the table.
 *
 * @param skipped whether it was there already
 */
@Internal
public record CommitOutcome(boolean skipped, long orphansDeleted, long millis, TableStats table) {}

package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * Skipped rows that a writer has staged, and that wait for their checkpoint.
 *
 * @param name follows {@link FileOrigin}
 * @param part the writer's subtask and a count, which end the file's final name
 */
@Internal
public record BadRowFile(String name, String part, long rows) {}

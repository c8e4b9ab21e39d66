package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/** A finished file that no version of the table refers to yet. */
@Internal
public record PendingFile(String name, long rows, long bytes) {}

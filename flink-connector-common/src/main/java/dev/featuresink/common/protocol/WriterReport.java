package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/** What one writer instance says at a barrier, even when it has no files. */
@Internal
public record WriterReport(String run, String writer, FileGroup group) {}

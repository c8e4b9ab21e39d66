package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * The files that one writer instance has finished. A writer reports at every barrier, even without
 * files.
 *
 * @param heldUntil the time that the watermark must pass before all these rows can become visible,
 *     or {@link #NOT_HELD}
 */
@Internal
public record WriterReport(String run, String writer, FileGroup group, long heldUntil) {
    /** Earlier than any watermark. */
    public static final long NOT_HELD = Long.MIN_VALUE;
}

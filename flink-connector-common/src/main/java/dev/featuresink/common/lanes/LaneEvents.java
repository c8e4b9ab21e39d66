package dev.featuresink.common.lanes;

import org.apache.flink.api.connector.source.SourceEvent;

/** What the readers and the enumerator tell each other. None of it has to outlive a failure. */
final class LaneEvents {
    private LaneEvents() {}

    /** A lane has read the times up to {@code found}, and its own rows lead to this watermark. */
    record Found(int lane, long found, long watermark) implements SourceEvent {}

    /** All lanes have found the rows that lead to this watermark. */
    record Agreed(long watermark) implements SourceEvent {}

    /** A lane's cursor in a checkpoint that is yet to complete. */
    record Checkpointed(long checkpoint, int lane, String cursor) implements SourceEvent {}
}

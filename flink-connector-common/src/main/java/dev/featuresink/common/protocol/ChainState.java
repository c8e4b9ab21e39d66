package dev.featuresink.common.protocol;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The aggregator's checkpointed state.
 *
 * @param run the job submission that wrote this state
 * @param last the last committable made, which is the next one's parent
 * @param overwriteToCome whether the sink has yet to replace the table's rows
 * @param orphansToCome orphaned files that may be deleted only after that overwrite
 * @param heldUntil the latest time that the watermark has yet to pass for rows to become visible
 * @param recordedWatermark the watermark of the last committable, or {@link EventTime#NONE}
 */
@Internal
public record ChainState(
        String sinkId,
        String run,
        CommitId last,
        boolean overwriteToCome,
        List<String> orphansToCome,
        long heldUntil,
        long recordedWatermark) {}

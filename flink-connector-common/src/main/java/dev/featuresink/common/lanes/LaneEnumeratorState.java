package dev.featuresink.common.lanes;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The enumerator's checkpointed state.
 *
 * @param lanes how many there are, or 0 until they have been made
 * @param unassigned those that no reader has yet
 */
@Internal
public record LaneEnumeratorState(int lanes, List<Lane> unassigned) {}

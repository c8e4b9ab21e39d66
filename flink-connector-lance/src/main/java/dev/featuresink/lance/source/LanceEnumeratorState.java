package dev.featuresink.lance.source;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The enumerator's checkpointed state.
 *
 * @param version the last version whose rows are in splits, or 0 before the first discovery
 * @param madeAt that version's commit time
 * @param splits the splits that no reader has yet
 */
@Internal
public record LanceEnumeratorState(long version, String madeAt, List<LanceSplit> splits) {
    static final LanceEnumeratorState NONE = new LanceEnumeratorState(0, "", List.of());
}

package dev.featuresink.zarr.source;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The enumerator's state. Its size doesn't grow with the store's.
 *
 * @param scan the {@link Scan#signature} of the scan that made the splits
 * @param round the latest round, or null before the first discovery
 * @param nextSplit the number of the round's first split that was not handed out
 * @param rows how many rows all assigned splits hold, which a limit is checked against
 * @param returned the splits that failed readers gave back
 */
@Internal
public record ZarrEnumeratorState(
        String scan, @Nullable Round round, long nextSplit, long rows, List<ZarrSplit> returned) {}

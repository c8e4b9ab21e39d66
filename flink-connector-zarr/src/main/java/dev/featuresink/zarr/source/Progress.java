package dev.featuresink.zarr.source;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The enumerator's state. Its size doesn't grow with the store's.
 *
 * @param scan the signature of the scan whose splits these are
 * @param round the latest, or null before the first look at the store
 * @param nextSplit the number of the round's first split that was not handed out
 * @param rows how many were handed out in all
 * @param returned the splits that failed readers gave back
 */
@Internal
public record Progress(
        String scan, @Nullable Round round, long nextSplit, long rows, List<ZarrSplit> returned) {}

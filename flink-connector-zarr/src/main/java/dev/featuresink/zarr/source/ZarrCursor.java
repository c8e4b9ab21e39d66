package dev.featuresink.zarr.source;

import org.apache.flink.annotation.Internal;

/**
 * Where a lane stands in a store.
 *
 * @param emitted whether the round is behind the lane, and not still to be read
 */
@Internal
public record ZarrCursor(Round round, boolean emitted) {}

package dev.featuresink.zarr.source;

import dev.featuresink.zarr.model.Table;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * An aggregate of the whole table that its shape and coordinates answer, without reading the data.
 */
@Internal
public sealed interface Aggregate extends Serializable {
    /** COUNT(*). */
    @Internal
    record Count() implements Aggregate {}

    /** MIN or MAX of a coordinate, as {@link Table#coordinate} gives it. */
    @Internal
    record Extreme(Table coordinate, boolean greatest) implements Aggregate {}
}

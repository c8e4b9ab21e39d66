package dev.featuresink.lance.upsert;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.annotation.Internal;

/** Puts keys into groups. A writer is sent whole groups, and indexes only those. */
@Internal
public interface KeyGroups {
    /** The group of each row of a batch, whose first columns are the key's. */
    int[] of(VectorSchemaRoot batch);
}

package dev.featuresink.zarr.staging;

import org.apache.flink.annotation.Internal;

/** How many grid rows were dropped, for each reason. */
@Internal
public record Drops(long late, long duplicate, long offGrid) {
    public static final Drops NONE = new Drops(0, 0, 0);
    public static final Drops LATE = new Drops(1, 0, 0);
    public static final Drops OFF_GRID = new Drops(0, 0, 1);
    public static final Drops DUPLICATE = new Drops(0, 1, 0);

    public Drops plus(Drops more) {
        return new Drops(late + more.late, duplicate + more.duplicate, offGrid + more.offGrid);
    }
}

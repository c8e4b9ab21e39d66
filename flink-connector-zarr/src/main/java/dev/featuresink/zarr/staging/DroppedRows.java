package dev.featuresink.zarr.staging;

import org.apache.flink.annotation.Internal;

/** How many grid rows were dropped, for each reason. */
@Internal
public record DroppedRows(long late, long duplicate, long offGrid) {
    public static final DroppedRows NONE = new DroppedRows(0, 0, 0);
    public static final DroppedRows LATE = new DroppedRows(1, 0, 0);
    public static final DroppedRows OFF_GRID = new DroppedRows(0, 0, 1);
    public static final DroppedRows DUPLICATE = new DroppedRows(0, 1, 0);

    public DroppedRows plus(DroppedRows more) {
        return new DroppedRows(
                late + more.late, duplicate + more.duplicate, offGrid + more.offGrid);
    }
}

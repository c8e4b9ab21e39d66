package dev.featuresink.zarr.staging;

import java.nio.ByteBuffer;
import java.util.Comparator;
import org.apache.flink.annotation.Internal;

/**
 * One row of a grid, encoded as the store has it.
 *
 * @param step orders the time steps: see {@link StoredArray#orderOf}
 * @param heldUntil the time that the watermark must pass to seal the step
 * @param cell the row's place in its step, in C order
 * @param values one element of each growing array, in plain form
 */
@Internal
@SuppressWarnings("ArrayRecordComponent") // Rows are never compared whole.
public record GridRow(long step, long heldUntil, int cell, byte[] values) {
    public static final Comparator<GridRow> ORDER =
            Comparator.comparingLong(GridRow::step).thenComparingInt(GridRow::cell);

    int plainSize() {
        return 2 * Long.BYTES + 2 * Integer.BYTES + values.length;
    }

    void writeTo(ByteBuffer out) {
        out.putLong(step).putLong(heldUntil).putInt(cell).putInt(values.length).put(values);
    }

    public static GridRow readFrom(ByteBuffer in) {
        GridRow row = new GridRow(in.getLong(), in.getLong(), in.getInt(), new byte[in.getInt()]);
        in.get(row.values);
        return row;
    }
}

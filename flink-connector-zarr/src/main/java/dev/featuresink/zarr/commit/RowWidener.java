package dev.featuresink.zarr.commit;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.staging.GridRow;
import dev.featuresink.zarr.staging.PlainEncoding;
import dev.featuresink.zarr.staging.StoredArray;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Rewrites a grid's unsealed rows for a {@link Widening}. Sorted rows stay sorted. */
final class RowWidener {
    private final List<ArrayLayout.Coordinate> axesBefore;
    private final List<ArrayLayout.Coordinate> axesAfter;

    /** One element for each array of the wider layout. Those of new arrays stay missing. */
    private final List<Elements> values = new ArrayList<>();

    /** Those of {@link #values} that the rows have. */
    private final List<Elements> stored = new ArrayList<>();

    RowWidener(TableLocation location, ArrayLayout before, ArrayLayout after) {
        axesBefore = before.coordinates();
        axesAfter = after.coordinates();
        for (StoredArray array : after.growing(location)) {
            Elements value = array.missingRow().repeat(1);
            values.add(value);
            if (before.arrays().containsKey(array.name())) {
                stored.add(value);
            }
        }
    }

    GridRow widen(GridRow row) {
        ByteBuffer in = ByteBuffer.wrap(row.values());
        stored.forEach(value -> PlainEncoding.read(in, value, 0, 1));
        ByteBuffer out =
                ByteBuffer.allocate(
                        values.stream().mapToInt(value -> PlainEncoding.size(value, 1)).sum());
        values.forEach(value -> PlainEncoding.write(value, 1, out));
        int cell = 0;
        int rest = row.cell();
        int stride = 1;
        for (int i = axesBefore.size() - 1; i >= 0; i--) {
            cell += rest % axesBefore.get(i).length() * stride;
            rest /= axesBefore.get(i).length();
            stride *= axesAfter.get(i).length();
        }
        return new GridRow(row.step(), row.heldUntil(), cell, out.array());
    }
}

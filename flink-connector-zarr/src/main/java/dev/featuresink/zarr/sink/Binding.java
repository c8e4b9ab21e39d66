package dev.featuresink.zarr.sink;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.staging.StoredArray;
import java.util.List;

/**
 * A schema's columns, matched with the arrays of one store.
 *
 * @param arrays the arrays that grow, in the layout's order
 * @param axes a grid's fixed dimensions
 */
record Binding(
        TableLocation location,
        ArrayLayout layout,
        List<StoredArray> arrays,
        List<SinkColumn> columns,
        List<ColumnWriter> writers,
        List<Axis> axes) {}

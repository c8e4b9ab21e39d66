package dev.featuresink.zarr.sink;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.staging.Layout;
import dev.featuresink.zarr.staging.StoredArray;
import java.util.List;

/**
 * A schema's columns, matched with the arrays of one store.
 *
 * @param arrays those that grow, in the layout's order
 * @param axes a grid's fixed dimensions
 */
record Binding(
        TableLocation location,
        Layout layout,
        List<StoredArray> arrays,
        List<Column> columns,
        List<ColumnWriter> writers,
        List<Axis> axes) {}

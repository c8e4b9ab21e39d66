package dev.featuresink.zarr.sink;

import dev.featuresink.zarr.format.Elements;
import java.util.function.Function;
import dev.featuresink.zarr.log.Layout;
import java.util.List;
import dev.featuresink.zarr.log.StoredArray;
import dev.featuresink.common.storage.TableLocation;

/**
 * A schema's columns, matched with the arrays of one store.
 *
 * @param arrays those that grow, in the layout's order
 * @param axes a grid's fixed dimensions
 */
record Binding(TableLocation location, Layout layout, List<StoredArray> arrays, List<Column> columns, List<ColumnWriter> writers, List<Axis> axes) {}

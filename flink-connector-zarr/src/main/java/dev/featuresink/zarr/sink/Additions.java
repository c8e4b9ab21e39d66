package dev.featuresink.zarr.sink;

import dev.featuresink.common.Suggestions;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.commit.StoreContents;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.staging.StoredArray;
import java.util.ArrayList;
import java.util.List;

/**
 * What {@code sink.schema-evolution} adds to a store: nullable columns, and a grid's coordinates.
 */
final class Additions {
    static final String OPTION = "'sink.schema-evolution' to 'add-columns'";

    private Additions() {}

    /** The columns that the store lacks. Refuses those that can't be added. */
    static List<SinkColumn> newColumns(
            StoreContents contents,
            List<SinkColumn> columns,
            List<String> dimensions,
            boolean allowed) {
        List<SinkColumn> lacking =
                columns.stream()
                        .filter(column -> !contents.arrays().containsKey(column.name()))
                        .toList();
        for (SinkColumn column : lacking) {
            String remedy;
            if (dimensions.contains(column.name()) || lacking.size() == columns.size()) {
                remedy =
                        "Only an overwrite can give a store other dimensions, or replace all its"
                                + " columns.";
            } else if (!column.nullable()) {
                remedy =
                        "Only a nullable column can be added, as earlier rows have no value in it.";
            } else if (!allowed) {
                remedy = "To add it, set " + OPTION + ".";
            } else {
                continue;
            }
            throw new UnrecoverableException(
                    "Store %s has no variable for column '%s'.%s %s"
                            .formatted(
                                    contents.location(),
                                    column.name(),
                                    Suggestions.forName(column.name(), contents.arrays().keySet()),
                                    remedy));
        }
        return lacking;
    }

    /**
     * The layout's coordinates, each followed by those that the options list beyond its length. The
     * caller checks that the options begin with the store's coordinates.
     */
    static List<ArrayLayout.Coordinate> coordinates(
            TableLocation location, ArrayLayout layout, List<SinkColumn> axes, GridOptions grid) {
        List<ArrayLayout.Coordinate> all = new ArrayList<>(layout.coordinates());
        for (SinkColumn axis : axes) {
            List<Object> values = grid.valuesOf(axis).orElse(List.of());
            all.replaceAll(
                    stored ->
                            stored.name().equals(axis.name()) && values.size() > stored.length()
                                    ? continued(location, stored, axis, values)
                                    : stored);
        }
        return all;
    }

    private static ArrayLayout.Coordinate continued(
            TableLocation location,
            ArrayLayout.Coordinate stored,
            SinkColumn axis,
            List<Object> values) {
        StoredArray old = stored.array(location);
        StoredArray array = new StoredArray(location, old.name(), old.withLength(values.size()));
        Elements elements = array.newRows(values.size());
        stored.elements(old).copyTo(0, elements, 0, stored.length());
        Encoding encoding = new Encoding(axis, array, false);
        for (int i = stored.length(); i < values.size(); i++) {
            encoding.put(elements, i, values.get(i));
        }
        return ArrayLayout.Coordinate.of(array, elements);
    }
}

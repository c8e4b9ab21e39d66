package dev.featuresink.zarr.sink;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.common.Suggestions;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.commit.StoreContents;
import dev.featuresink.zarr.commit.Widening;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.Conventions;
import dev.featuresink.zarr.format.ElementType;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.staging.StoredArray;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The store that a user asks for.
 *
 * @param grid null for the layout {@code table}
 * @param overwrites whether a store that doesn't match is replaced
 */
@Internal
public record StoreRequest(
        RowType schema, ArrayOptions options, @Nullable GridOptions grid, boolean overwrites)
        implements Serializable {
    private static final Logger LOG = LoggerFactory.getLogger(StoreRequest.class);

    /** Checks what can be checked without the store. */
    List<SinkColumn> checkedColumns() {
        List<SinkColumn> columns = SinkColumn.allOf(schema);
        options.checkNames(columns);
        columns.forEach(options::attributesOf);
        return columns;
    }

    /** Matches the columns with a store's arrays, or with those that a new store would get. */
    Binding bind(StoreContents contents, ObjectStore store, boolean widens) throws IOException {
        try {
            return match(contents, store, widens);
        } catch (UnrecoverableException mismatch) {
            if (!overwrites || !contents.exists()) {
                throw mismatch;
            }
            return afresh(contents, store, mismatch);
        }
    }

    private Binding afresh(
            StoreContents contents, ObjectStore store, UnrecoverableException mismatch)
            throws IOException {
        Binding fresh;
        try {
            fresh = match(StoreContents.blank(contents.location()), store, false);
            contents.requireReplaceableBy(fresh.layout());
        } catch (UnrecoverableException obstacle) {
            throw new UnrecoverableException(
                    "%s The overwrite can't start afresh either. %s"
                            .formatted(mismatch.getMessage(), obstacle.getMessage()),
                    mismatch);
        }
        LOG.warn(
                "The overwrite replaces all arrays, as it can't keep them. {}",
                mismatch.getMessage());
        return new Binding(
                fresh.location(),
                fresh.layout().startingAfresh(),
                fresh.arrays(),
                fresh.columns(),
                fresh.writers(),
                fresh.axes());
    }

    private Binding match(StoreContents contents, ObjectStore store, boolean widens)
            throws IOException {
        TableLocation location = contents.location();
        List<SinkColumn> columns = checkedColumns();
        List<SinkColumn> added = List.of();
        if (contents.exists()) {
            added =
                    Additions.newColumns(
                            contents,
                            columns,
                            grid == null ? List.of() : grid.dimensions(),
                            widens);
            options.checkRoot(contents);
        }
        List<SinkColumn> axes = grid == null ? List.of() : axisColumns(columns, contents, grid);
        ArrayLayout layout;
        if (contents.exists()) {
            String dimension =
                    grid == null ? widestDimensions(columns, contents).get(0) : axes.get(0).name();
            if (added.stream().anyMatch(axes::contains)) {
                throw new UnrecoverableException(
                        "A dimension of store %s has no coordinate array to place rows by. Add one with assign_coords."
                                .formatted(location));
            }
            if (grid != null) {
                refuseBounds(contents, dimension, columns);
            }
            layout = contents.layout(store, grid != null, dimension);
            if (widens && grid != null) {
                layout =
                        Widening.withCoordinates(
                                contents,
                                layout,
                                Additions.coordinates(
                                        location, layout, axes.subList(1, axes.size()), grid));
            }
            if (!added.isEmpty() && !layout.arrays().isEmpty()) {
                layout =
                        Widening.withArrays(
                                contents,
                                layout,
                                new NewStore(location, options).beside(contents, layout, added));
            }
        } else {
            NewStore created = new NewStore(location, options);
            layout = grid == null ? created.table(columns) : created.grid(columns, axes, grid);
        }
        List<StoredArray> arrays = layout.growing(location);
        options.checkAgainst(arrays);
        List<ColumnWriter> writers = writers(columns, axes, arrays, layout.dimension(), location);
        return new Binding(
                location,
                layout,
                arrays,
                columns,
                writers,
                grid == null ? List.of() : axes(axes, layout, grid, location));
    }

    /** A row tells its time, but not the interval that the time stands for. */
    private static void refuseBounds(
            StoreContents contents, String time, List<SinkColumn> columns) {
        JsonNode attributes = requireNonNull(contents.arrays().get(time)).attributes();
        for (String attribute : List.of("bounds", "climatology")) {
            String name = attributes.path(attribute).asText();
            if (contents.arrays().containsKey(name)
                    && columns.stream().noneMatch(column -> column.name().equals(name))) {
                throw new UnrecoverableException(
                        "Variable '%s' of store %s holds the bounds of '%s', which the sink can't give to new steps. Append with xarray, or copy the store without that variable."
                                .formatted(name, contents.location(), time));
            }
        }
    }

    private static List<String> widestDimensions(List<SinkColumn> columns, StoreContents contents) {
        return columns.stream()
                .flatMap(column -> Stream.ofNullable(contents.arrays().get(column.name())))
                .map(
                        array ->
                                array.dimensionNames()
                                        .filter(names -> !names.isEmpty())
                                        .orElseThrow(
                                                () ->
                                                        array.error(
                                                                "it has no named dimension to"
                                                                        + " append along")))
                .max(Comparator.comparingInt(List::size))
                .orElseThrow();
    }

    private static List<SinkColumn> axisColumns(
            List<SinkColumn> columns, StoreContents contents, GridOptions grid) {
        if (grid.dimensions().isEmpty() && !contents.exists()) {
            throw new UnrecoverableException(
                    "A new grid needs 'grid.dimensions': the columns that place a row, time first,"
                            + " such as 'time,lat,lon'.");
        }
        List<String> known = columns.stream().map(SinkColumn::name).toList();
        List<String> names =
                grid.dimensions().isEmpty()
                        ? widestDimensions(columns, contents)
                        : grid.dimensions();
        List<SinkColumn> axes = new ArrayList<>();
        for (String name : names) {
            if (!known.contains(name)) {
                throw new UnrecoverableException(
                        "The grid's dimension '%s' has no column.%s"
                                .formatted(name, Suggestions.forName(name, known)));
            }
            SinkColumn axis = columns.get(known.indexOf(name));
            if (axes.contains(axis)
                    || axes.isEmpty() != (axis.sort() == SinkColumn.Sort.TIME)
                    || axis.sort() == SinkColumn.Sort.BOOLEAN) {
                throw new UnrecoverableException(
                        "Column '%s' can't be dimension %d of the grid %s. The first must be a date or a timestamp, and the others distinct numbers or strings."
                                .formatted(name, axes.size() + 1, names));
            }
            axes.add(axis);
        }
        List<String> fixed = names.subList(1, names.size());
        grid.coordinates().keySet().stream()
                .filter(name -> !fixed.contains(name))
                .forEach(
                        name -> {
                            throw new UnrecoverableException(
                                    "An option 'grid.%s.*' names none of the grid's fixed dimensions.%s"
                                            .formatted(name, Suggestions.forName(name, fixed)));
                        });
        if (axes.size() == columns.size() || columns.stream().anyMatch(SinkColumn::vector)) {
            throw new UnrecoverableException(
                    "A grid needs a column of values besides its dimensions, and no ARRAY: a cell"
                            + " holds one value. Make an array's index a dimension.");
        }
        return axes;
    }

    private List<ColumnWriter> writers(
            List<SinkColumn> columns,
            List<SinkColumn> axes,
            List<StoredArray> arrays,
            String dimension,
            TableLocation location) {
        List<String> names = arrays.stream().map(StoredArray::name).toList();
        Set<String> unfilled = new TreeSet<>(names);
        List<ColumnWriter> writers = new ArrayList<>();
        for (SinkColumn column : columns) {
            if (axes.indexOf(column) > 0) {
                continue;
            }
            int target = names.indexOf(column.name());
            if (target < 0 || !unfilled.remove(column.name())) {
                throw new UnrecoverableException(
                        "Variable '%s' of store %s doesn't lie along '%s', or is a mask. Remove its column."
                                .formatted(column.name(), location, dimension));
            }
            ArrayMetadata array = arrays.get(target).metadata();
            checkDimensions(column, array, axes);
            options.checkAttributes(column, array);
            int mask = names.indexOf(array.attributes().path(Conventions.NULL_MASK).asText());
            if (mask >= 0
                    && !(unfilled.remove(names.get(mask))
                            && isMaskOf(arrays.get(mask).metadata(), array))) {
                throw array.error(
                        "its mask '%s' must be booleans of its dimensions, with the fill value true, and no column"
                                .formatted(names.get(mask)));
            }
            boolean mayBeMissing =
                    grid == null
                            ? column.nullable()
                            : !column.name().equals(dimension)
                                    && (column.nullable() || arrays.get(target).rowSize() > 1);
            ColumnWriter writer = new ColumnWriter(column, arrays, target, mask, mayBeMissing);
            if (grid != null && arrays.get(target).rowSize() > 1 && !writer.canMarkMissing()) {
                throw array.error(
                        "it has no _FillValue, so a cell that is never sent couldn't read as"
                                + " missing. Give it one");
            }
            writers.add(writer);
        }
        if (!unfilled.isEmpty()) {
            throw new UnrecoverableException(
                    "Store %s has the variables %s along '%s', which an append must extend too, but the schema lacks them. Add those columns."
                            .formatted(location, unfilled, dimension));
        }
        return writers;
    }

    private static boolean isMaskOf(ArrayMetadata mask, ArrayMetadata array) {
        return mask.type().equals(ElementType.BOOL)
                && mask.fillValue().getLong(0) == 1
                && mask.dimensionNames().equals(array.dimensionNames());
    }

    private static void checkDimensions(
            SinkColumn column, ArrayMetadata array, List<SinkColumn> axes) {
        List<String> found = array.dimensionNames().orElseThrow();
        if (axes.isEmpty() && found.size() != (column.vector() ? 2 : 1)) {
            throw array.error(
                    "its dimensions are %s, but the layout 'table' gives a plain column one and an ARRAY two. Change the column's type, or use the layout 'grid'"
                            .formatted(found));
        }
        List<String> wanted =
                (axes.contains(column) ? List.of(column) : axes)
                        .stream().map(SinkColumn::name).toList();
        if (!axes.isEmpty() && !found.equals(wanted)) {
            throw array.error(
                    "its dimensions are %s, but the grid's are %s".formatted(found, wanted));
        }
    }

    private List<Axis> axes(
            List<SinkColumn> columns,
            ArrayLayout layout,
            GridOptions declared,
            TableLocation location) {
        List<Axis> axes = new ArrayList<>();
        for (ArrayLayout.Coordinate coordinate : layout.coordinates()) {
            SinkColumn column = columns.get(axes.size() + 1);
            StoredArray array = coordinate.array(location);
            for (StoredArray variable : layout.growing(location)) {
                long[] shape = variable.metadata().shape();
                if (shape.length > 1 && shape[axes.size() + 1] != array.length()) {
                    throw array.metadata()
                            .error(
                                    "its length differs from that of '%s' along it"
                                            .formatted(variable.name()));
                }
            }
            options.checkAttributes(column, array.metadata());
            Axis axis = new Axis(column, array, coordinate.elements(array));
            declared.valuesOf(column)
                    .ifPresent(
                            values -> {
                                if (values.size() != axis.length()
                                        || IntStream.range(0, values.size())
                                                .anyMatch(
                                                        i ->
                                                                axis.indexOfValue(values.get(i))
                                                                        != i)) {
                                    throw array.metadata()
                                            .error(
                                                    "its coordinates are not those of the option 'grid.%s.*'. Remove the option to use the store's. To add coordinates, list them after the store's, and set %s"
                                                            .formatted(
                                                                    column.name(),
                                                                    Additions.OPTION));
                                }
                            });
            axes.add(axis);
        }
        return axes;
    }
}

package dev.featuresink.zarr.source;

import dev.featuresink.zarr.model.Table;
import java.util.List;
import java.util.function.ObjIntConsumer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.data.columnar.vector.VectorizedColumnBatch;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Turns tiles into rows, a batch at a time. Consecutive rows differ only in their position along
 * the last dimension, so each column converts such a stretch of rows in one loop.
 */
final class TileRows {
    static final int MAX_ROWS = 1024;
    private static final int MAX_VALUES = 1 << 16;

    private final ColumnFillers fillers;
    private final VectorizedColumnBatch batch;
    private final ColumnarRowData row;
    private final int capacity;
    private final long[] position;
    private final int[] ranges;
    private List<Ranges> box = List.of();
    private long rowsLeft;
    private int batchSize;
    private int nextInBatch;

    TileRows(Table table) {
        long width =
                table.variables().stream()
                        .mapToLong(variable -> Math.max(1, variable.width()))
                        .sum();
        capacity = (int) Math.max(1, Math.min(MAX_ROWS, MAX_VALUES / Math.max(1, width)));
        // A table without dimensions has one row, as if along a dimension of length 1.
        position = new long[Math.max(1, table.dimensions().size())];
        ranges = new int[position.length];
        fillers = new ColumnFillers(table, position, capacity);
        batch = fillers.batch();
        row = new ColumnarRowData(batch);
    }

    void begin(Tile tile) {
        box = tile.box().isEmpty() ? List.of(Ranges.of(0, 1)) : tile.box();
        long skip = tile.skip();
        for (int axis = box.size() - 1; axis >= 0; axis--) {
            Ranges side = box.get(axis);
            long within = skip % side.size();
            skip /= side.size();
            int range = 0;
            while (within >= side.end(range) - side.start(range)) {
                within -= side.end(range) - side.start(range);
                range++;
            }
            ranges[axis] = range;
            position[axis] = side.start(range) + within;
        }
        rowsLeft = tile.rows();
        fillers.begin(tile);
    }

    /** The next row, which is valid until the next call, or null at the end of the tile. */
    @Nullable RowData next() {
        if (nextInBatch == batchSize) {
            if (rowsLeft == 0) {
                return null;
            }
            fill();
        }
        row.setRowId(nextInBatch++);
        // The row is reused, and a chained operator may have changed its kind.
        row.setRowKind(RowKind.INSERT);
        return row;
    }

    /** The vector that holds a column's values of the current batch or stretch. */
    ColumnValues valuesOf(int column) {
        return (ColumnValues) batch.columns[column];
    }

    /**
     * Puts each stretch of a tile at the start of the vectors, and then gives its first position
     * and its length.
     */
    void forEachStretch(Tile tile, ObjIntConsumer<long[]> action) {
        begin(tile);
        while (rowsLeft > 0) {
            int stretch = stretchOfAtMost((int) Math.min(capacity, rowsLeft));
            fillers.fill(0, stretch);
            fillers.checkNulls(stretch);
            action.accept(position, stretch);
            advance(stretch);
            rowsLeft -= stretch;
        }
    }

    private int stretchOfAtMost(int rows) {
        int last = position.length - 1;
        return (int) Math.min(rows, box.get(last).end(ranges[last]) - position[last]);
    }

    private void fill() {
        batchSize = (int) Math.min(capacity, rowsLeft);
        for (int at = 0; at < batchSize; ) {
            int stretch = stretchOfAtMost(batchSize - at);
            fillers.fill(at, stretch);
            at += stretch;
            advance(stretch);
        }
        fillers.checkNulls(batchSize);
        rowsLeft -= batchSize;
        nextInBatch = 0;
    }

    private void advance(int stretch) {
        position[position.length - 1] += stretch - 1;
        for (int axis = position.length - 1; axis >= 0; axis--) {
            Ranges side = box.get(axis);
            if (++position[axis] < side.end(ranges[axis])) {
                return;
            }
            ranges[axis] = (ranges[axis] + 1) % side.count();
            position[axis] = side.start(ranges[axis]);
            if (ranges[axis] > 0) {
                return;
            }
        }
    }
}

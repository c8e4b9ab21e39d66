package dev.featuresink.zarr.source;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.format.ChunkReader;
import dev.featuresink.zarr.model.Table;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/** Reads a coordinate the way that a scan does, so that filters see the very values of its rows. */
final class Coordinates {
    private Coordinates() {}

    /** Gives each value, in Flink's internal form, with its position. */
    static void forEach(
            Table coordinate,
            Ranges positions,
            ObjectStore store,
            ChunkReader.Listener listener,
            ObjLongConsumer<@Nullable Object> action)
            throws IOException {
        RowData.FieldGetter getter =
                RowData.createFieldGetter(coordinate.rowType().getTypeAt(0), 0);
        TileLoader loader = new TileLoader(coordinate, store, listener, false);
        loader.begin(new ZarrSplit("", List.of(), List.of(positions), 0, positions.size()));
        Batches batches = new Batches(coordinate);
        int range = -1;
        long position = 0;
        for (Tile tile = loader.next(); tile != null; tile = loader.next()) {
            batches.begin(tile);
            for (RowData row = batches.next(); row != null; row = batches.next()) {
                if (range < 0 || position == positions.end(range)) {
                    position = positions.start(++range);
                }
                action.accept(getter.getFieldOrNull(row), position++);
            }
        }
    }

    /** An internal value as a {@link Condition} takes it. */
    static @Nullable Object comparable(@Nullable Object value, Table coordinate) {
        if (value instanceof TimestampData time) {
            return time.toInstant();
        }
        if (value instanceof DecimalData decimal) {
            return decimal.toBigDecimal();
        }
        if (value instanceof Integer day
                && coordinate.rowType().getTypeAt(0).is(LogicalTypeRoot.DATE)) {
            return Instant.EPOCH.plus(Duration.ofDays(day));
        }
        return value;
    }
}

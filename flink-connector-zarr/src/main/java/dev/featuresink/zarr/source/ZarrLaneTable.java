package dev.featuresink.zarr.source;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.lanes.LaneTable;
import dev.featuresink.common.lanes.Rows;
import dev.featuresink.common.lanes.Step;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.format.ChunkReader;
import dev.featuresink.zarr.model.Column;
import dev.featuresink.zarr.model.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * One lane's share of a store. A step is a {@link Round}, and a piece is the round's part of one
 * cell of a fixed grid of whole blocks. The cell alone decides which lane has a row, since two
 * lanes may see the same growth as different rounds.
 */
final class ZarrLaneTable implements LaneTable<ZarrCursor> {
    /** Smaller blocks are joined along the first dimension, so that pieces don't get too many. */
    private static final long FEWEST_ROWS_IN_A_CELL = 1024;

    /** A lane keeps the number and the earliest time of each piece of a step. */
    private static final long MOST_PIECES = 1 << 24;

    private final Scan scan;
    private final int lane;
    private final int lanes;
    private final ObjectStore store;
    private final Discovery discovery;
    private final long[] cell;
    private final BoxReader rows;
    private final BoxReader times;

    /** The dimensions along which the time can change. */
    private final Set<String> timeDimensions = new HashSet<>();

    private @Nullable List<Long> shape;

    /** Takes over the store, and closes it in the end. */
    ZarrLaneTable(
            ZarrLanes format,
            int lane,
            int lanes,
            ObjectStore store,
            ChunkReader.Listener metrics) {
        this.scan = format.scan();
        this.lane = lane;
        this.lanes = lanes;
        this.store = store;
        Table table = scan.table();
        discovery = new Discovery(scan, metrics);
        Blocks blocks = new Blocks(table);
        cell = IntStream.range(0, table.dimensions().size()).mapToLong(blocks::length).toArray();
        if (cell.length > 0) {
            double blockRows = Arrays.stream(cell).asDoubleStream().reduce(1, (a, b) -> a * b);
            cell[0] *= (long) Math.ceil(FEWEST_ROWS_IN_A_CELL / blockRows);
        }
        Table inputs =
                table.project(
                        format.eventTime().inputs().stream()
                                .mapToInt(table.rowType()::getFieldIndex)
                                .toArray());
        inputs.variables().forEach(variable -> timeDimensions.addAll(variable.dimensions()));
        for (Column column : inputs.columns()) {
            if (column instanceof Column.Index index) {
                timeDimensions.add(index.dimension());
            }
        }
        rows = new BoxReader(table, metrics);
        times = new BoxReader(inputs, metrics);
    }

    @Override
    public long look(ZarrCursor cursor) throws IOException {
        List<Long> known = cursor.round().shape();
        List<Long> now = discovery.shapeNow().orElse(known);
        discovery.checkNotShrunk(known, now);
        shape = now;
        return now.stream().mapToLong(Long::longValue).sum();
    }

    @Override
    public Optional<Step<ZarrCursor>> stepAt(ZarrCursor cursor) throws IOException {
        if (endsAt(cursor)) {
            return Optional.empty();
        }
        Optional<Round> round =
                cursor.emitted()
                        ? discovery.next(cursor.round(), requireNonNull(shape))
                        : Optional.of(cursor.round());
        return round.isEmpty()
                ? Optional.empty()
                : Optional.of(new RoundStep(round.get(), discovery.filteredBox(round.get())));
    }

    @Override
    public boolean endsAt(ZarrCursor cursor) {
        return scan.following() == null && cursor.emitted();
    }

    @Override
    public void close() throws IOException {
        store.close();
    }

    private final class RoundStep implements Step<ZarrCursor> {
        private final Round round;
        private final List<Sides> sides;

        /** The numbers of this lane's boxes. */
        private final long[] own;

        RoundStep(Round round, List<Ranges> box) {
            this.round = round;
            sides =
                    IntStream.range(0, cell.length)
                            .mapToObj(axis -> new Sides(box.get(axis), cell[axis]))
                            .toList();
            long cells = Sides.countBoxes(sides);
            if (cells / lanes > MOST_PIECES) {
                throw new UnrecoverableException(
                        "Reading %s in event time would track %d groups of chunks in each reader, and the limit is %d. Filter on a coordinate, raise the parallelism, or read it without a watermark."
                                .formatted(scan.table().store(), cells / lanes, MOST_PIECES));
            }
            own =
                    LongStream.range(0, cells)
                            .filter(number -> laneOf(Sides.box(sides, number)) == lane)
                            .toArray();
        }

        private long laneOf(List<Ranges> box) {
            return IntStream.range(0, cell.length)
                            .mapToLong(axis -> box.get(axis).start(0) / cell[axis])
                            .sum()
                    % lanes;
        }

        @Override
        public ZarrCursor start() {
            return new ZarrCursor(round, false);
        }

        @Override
        public ZarrCursor end() {
            return new ZarrCursor(round, true);
        }

        @Override
        public int pieces() {
            return own.length;
        }

        @Override
        public Rows rows(int piece) {
            return rows.read(round, Sides.box(sides, own[piece]));
        }

        @Override
        public Rows times(int piece) {
            List<Ranges> box = new ArrayList<>(Sides.box(sides, own[piece]));
            for (int axis = 0; axis < box.size(); axis++) {
                if (!timeDimensions.contains(scan.table().dimensions().get(axis))) {
                    long first = box.get(axis).start(0);
                    box.set(axis, Ranges.of(first, first + 1));
                }
            }
            return times.read(round, box);
        }
    }

    /** Reads some columns of one box after another. */
    private final class BoxReader {
        private final TileLoader tiles;
        private final TileRows ofTile;

        BoxReader(Table columns, ChunkReader.Listener metrics) {
            tiles = new TileLoader(columns, store, metrics, scan.following() != null);
            ofTile = new TileRows(columns);
        }

        Rows read(Round round, List<Ranges> box) {
            tiles.begin(new ZarrSplit("", round.shape(), box, 0, Ranges.volume(box)));
            return () -> {
                RowData row = ofTile.next();
                Tile tile = row == null ? tiles.next() : null;
                if (tile == null) {
                    return row;
                }
                ofTile.begin(tile);
                return ofTile.next();
            };
        }
    }
}

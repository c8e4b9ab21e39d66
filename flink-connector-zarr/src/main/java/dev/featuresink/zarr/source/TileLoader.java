package dev.featuresink.zarr.source;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.Parallel;
import dev.featuresink.zarr.format.ChunkReader;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.format.Shapes;
import dev.featuresink.zarr.model.Table;
import dev.featuresink.zarr.model.Variable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads and decodes the chunks of a split, one tile at a time. */
final class TileLoader {
    /** The size of the cache for chunks that several blocks need, such as a coordinate's. */
    private static final long CACHE_BYTES = 64 << 20;

    /**
     * From an object store, the chunks of several tiles are fetched together. These bound how many.
     */
    static final int MOST_TILES_AHEAD = 32;

    private static final long MOST_ELEMENTS_AHEAD = 4 << 20;

    private final ObjectStore store;
    private final int tilesAhead;
    private final Deque<Planned> planned = new ArrayDeque<>();
    private final Blocks blocks;
    private final List<Loader> loaders = new ArrayList<>();
    private final Map<Key, List<Elements>> cache = new LinkedHashMap<>(16, 0.75f, true);
    private long cachedBytes;

    private List<Long> shape = List.of();
    private List<Sides> blockSides = List.of();
    private long nextBlock;
    private Iterator<List<Ranges>> tiles = Collections.emptyIterator();
    private long toSkip;
    private long toRead;

    TileLoader(Table table, ObjectStore store, ChunkReader.Listener listener, boolean growing) {
        this.store = store;
        blocks = new Blocks(table);
        for (Variable variable : table.variables()) {
            loaders.add(
                    new Loader(
                            table,
                            variable,
                            new ChunkReader(store, variable.array(), listener, growing)));
        }
        long elements =
                loaders.stream()
                        .mapToLong(loader -> Shapes.count(loader.chunkShape) * loader.chunksPerRow)
                        .sum();
        tilesAhead =
                table.store().location().localPath().isPresent()
                        ? 1
                        : (int)
                                Math.max(
                                        1,
                                        Math.min(
                                                MOST_TILES_AHEAD,
                                                MOST_ELEMENTS_AHEAD / Math.max(1, elements)));
    }

    /** A tile whose chunks are yet to be read. */
    private record Planned(List<Ranges> box, long skip, long rows) {}

    void begin(ZarrSplit split) {
        if (!split.shape().equals(shape)) {
            // The store has grown, and the append may have rewritten chunks that are cached.
            shape = split.shape();
            cache.clear();
            cachedBytes = 0;
            loaders.forEach(Loader::forget);
        }
        planned.clear();
        blockSides = blocks.blocksOf(split.box());
        nextBlock = 0;
        tiles = Collections.emptyIterator();
        toSkip = split.nextRow();
        toRead = split.endRow() - split.nextRow();
    }

    /** The next tile, or null at the end of the split. */
    @Nullable Tile next() throws IOException {
        if (planned.isEmpty()) {
            planTiles();
            if (tilesAhead > 1) {
                Parallel.forEach(store, loaders, Loader::prefetch);
            }
        }
        Planned tile = planned.poll();
        if (tile == null) {
            return null;
        }
        return new Tile(
                tile.box(),
                tile.skip(),
                tile.rows(),
                store.inParallel(loaders, loader -> loader.chunksOf(tile.box())));
    }

    private void planTiles() {
        while (toRead > 0 && planned.size() < tilesAhead) {
            if (!tiles.hasNext()) {
                tiles = blocks.tilesOf(Sides.box(blockSides, nextBlock++));
            }
            List<Ranges> box = tiles.next();
            long volume = Ranges.volume(box);
            long skip = Math.min(toSkip, volume);
            long rows = Math.min(toRead, volume - skip);
            toSkip -= skip;
            toRead -= rows;
            if (rows > 0) {
                planned.add(new Planned(box, skip, rows));
            }
        }
    }

    private synchronized @Nullable List<Elements> kept(Key key) {
        return cache.get(key);
    }

    private synchronized void keep(Key key, List<Elements> chunks) {
        cache.put(key, chunks);
        cachedBytes += weightOf(chunks);
        Iterator<List<Elements>> oldest = cache.values().iterator();
        while (cachedBytes > CACHE_BYTES) {
            cachedBytes -= weightOf(oldest.next());
            oldest.remove();
        }
    }

    private static long weightOf(List<Elements> chunks) {
        // The constants estimate the JVM's overhead for a chunk and for each string.
        return chunks.stream()
                .mapToLong(
                        chunk ->
                                256
                                        + chunk.sizeInBytes()
                                        + (chunk.type().hasFixedSize() ? 0 : 24L * chunk.count()))
                .sum();
    }

    private record Key(Loader loader, List<Long> position) {}

    /** One variable's chunks. */
    private final class Loader {
        private final ChunkReader reader;
        private final int[] axes;
        private final int[] chunkShape;
        private final int chunksPerRow;
        private final boolean spansBlocks;
        private @Nullable Key lastKey;
        private List<Elements> last = List.of();

        Loader(Table table, Variable variable, ChunkReader reader) {
            this.reader = reader;
            axes = variable.dimensions().stream().mapToInt(table.dimensions()::indexOf).toArray();
            chunkShape = variable.chunkShape();
            chunksPerRow =
                    variable.isVector()
                            ? -Math.floorDiv(-variable.width(), chunkShape[axes.length])
                            : 1;
            spansBlocks =
                    axes.length < table.dimensions().size()
                            || IntStream.range(0, axes.length)
                                    .anyMatch(i -> chunkShape[i] != blocks.length(axes[i]));
        }

        void forget() {
            lastKey = null;
            reader.refresh();
        }

        void prefetch() throws IOException {
            reader.prefetch(
                    planned.stream()
                            .map(tile -> keyOf(tile.box()))
                            .filter(key -> !key.equals(lastKey) && kept(key) == null)
                            .flatMap(key -> positionsOf(key).stream())
                            .toList());
        }

        private Key keyOf(List<Ranges> box) {
            long[] position = new long[chunkShape.length];
            for (int i = 0; i < axes.length; i++) {
                position[i] = box.get(axes[i]).start(0) / chunkShape[i];
            }
            return new Key(this, Arrays.stream(position).boxed().toList());
        }

        /** A vector's elements may lie in several chunks. */
        private List<long[]> positionsOf(Key key) {
            List<long[]> positions = new ArrayList<>();
            for (int i = 0; i < chunksPerRow; i++) {
                long[] position = key.position().stream().mapToLong(Long::longValue).toArray();
                if (position.length > axes.length) {
                    position[axes.length] = i;
                }
                positions.add(position);
            }
            return positions;
        }

        List<Elements> chunksOf(List<Ranges> box) throws IOException {
            Key key = keyOf(box);
            if (!key.equals(lastKey)) {
                List<Elements> chunks = kept(key);
                if (chunks == null) {
                    chunks = read(key);
                    if (spansBlocks) {
                        keep(key, chunks);
                    }
                }
                last = chunks;
                lastKey = key;
            }
            return last;
        }

        private List<Elements> read(Key key) throws IOException {
            List<Elements> chunks = new ArrayList<>();
            for (long[] position : positionsOf(key)) {
                chunks.add(reader.read(position));
            }
            return chunks;
        }
    }
}

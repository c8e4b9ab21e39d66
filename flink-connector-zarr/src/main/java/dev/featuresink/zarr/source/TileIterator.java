package dev.featuresink.zarr.source;

import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;

/**
 * The tiles of a block in row-major order, made one at a time. {@link Blocks} explains the words.
 */
final class TileIterator implements Iterator<List<Ranges>> {
    private final List<Ranges> block;
    private final List<List<Integer>> chunkLengths;
    private final Ranges[] next;
    private boolean exhausted;

    /** The block must not be empty. {@code chunkLengths} are those of all arrays, by dimension. */
    TileIterator(List<Ranges> block, List<List<Integer>> chunkLengths) {
        this.block = block;
        this.chunkLengths = chunkLengths;
        next = new Ranges[block.size()];
        for (int axis = 0; axis < next.length; axis++) {
            next[axis] = sideFrom(axis, block.get(axis).start(0));
        }
    }

    @Override
    public boolean hasNext() {
        return !exhausted;
    }

    @Override
    public List<Ranges> next() {
        if (exhausted) {
            throw new NoSuchElementException();
        }
        List<Ranges> tile = List.of(next);
        exhausted = !advance();
        return tile;
    }

    private boolean advance() {
        for (int axis = next.length - 1; axis >= 0; axis--) {
            Ranges all = block.get(axis);
            long end = next[axis].end(next[axis].count() - 1);
            int range = all.rangeAfter(end);
            if (range < all.count()) {
                next[axis] = sideFrom(axis, Math.max(end, all.start(range)));
                return true;
            }
            next[axis] = sideFrom(axis, all.start(0));
        }
        return false;
    }

    /** The selected positions from this one to the nearest end of any array's chunk. */
    private Ranges sideFrom(int axis, long first) {
        long last = Long.MAX_VALUE;
        for (int length : chunkLengths.get(axis)) {
            last = Math.min(last, Ranges.lastInChunk(first, length));
        }
        return block.get(axis).between(first, last);
    }
}

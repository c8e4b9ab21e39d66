package dev.featuresink.lance.changes;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Some rows of one version. An address is a fragment's id in the upper 32 bits, and a position in
 * it.
 */
final class RowSet {
    private final NavigableMap<Integer, RoaringBitmap> byFragment = new TreeMap<>();

    /** Addresses are mostly added in their order, so the last fragment is kept at hand. */
    private @Nullable RoaringBitmap lastPositions;

    private int lastFragment;

    static long addressOf(int fragment, int position) {
        return (long) fragment << 32 | Integer.toUnsignedLong(position);
    }

    static RowSet of(int fragment, RoaringBitmap positions) {
        RowSet rows = new RowSet();
        rows.add(fragment, positions);
        return rows;
    }

    void add(int fragment, RoaringBitmap positions) {
        if (!positions.isEmpty()) {
            positionsIn(fragment).or(positions);
        }
    }

    void add(long address) {
        int fragment = (int) (address >>> 32);
        if (lastPositions == null || fragment != lastFragment) {
            lastPositions = positionsIn(fragment);
            lastFragment = fragment;
        }
        lastPositions.add((int) address);
    }

    private RoaringBitmap positionsIn(int fragment) {
        return byFragment.computeIfAbsent(fragment, id -> new RoaringBitmap());
    }

    /** The positions in each fragment that has any, in the order of the addresses. */
    NavigableMap<Integer, RoaringBitmap> byFragment() {
        return byFragment;
    }

    long size() {
        return byFragment.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
    }

    boolean isEmpty() {
        return byFragment.isEmpty();
    }

    /**
     * Cuts the rows into blocks, none of which spans two fragments or more positions than are
     * given.
     */
    List<RowSet> blocks(IntUnaryOperator positionsByFragment) {
        List<RowSet> blocks = new ArrayList<>();
        byFragment.forEach(
                (fragment, positions) -> {
                    long length = positionsByFragment.applyAsInt(fragment);
                    for (long from = 0; from <= positions.last(); from += length) {
                        RoaringBitmap inBlock = positions.selectRange(from, from + length);
                        if (!inBlock.isEmpty()) {
                            blocks.add(of(fragment, inBlock));
                        }
                    }
                });
        return blocks;
    }
}

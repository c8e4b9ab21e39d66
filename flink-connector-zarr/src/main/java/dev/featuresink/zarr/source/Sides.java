package dev.featuresink.zarr.source;

import java.util.Arrays;
import java.util.List;

/**
 * The selected positions of one dimension, grouped by chunk. Chunks without a selected position are
 * left out. A side is computed from its number, so memory doesn't follow the number of chunks.
 *
 * <p>For example, the positions 3 to 12 and 40 to 41, in chunks of 10, have the sides 3 to 9, 10 to
 * 12 and 40 to 41. Joined in twos, the sides are 3 to 12 and 40 to 41.
 */
final class Sides {
    private final Ranges positions;
    private final long chunkLength;
    private final long chunksPerSide;

    /** For each range, how many chunks hold a position of it or of an earlier range. */
    private final long[] chunksThrough;

    Sides(Ranges positions, long chunkLength) {
        this(positions, chunkLength, 1);
    }

    private Sides(Ranges positions, long chunkLength, long chunksPerSide) {
        this.positions = positions;
        this.chunkLength = chunkLength;
        this.chunksPerSide = chunksPerSide;
        chunksThrough = new long[positions.count()];
        long chunks = 0;
        long counted = -1;
        for (int i = 0; i < chunksThrough.length; i++) {
            long last = (positions.end(i) - 1) / chunkLength;
            chunks += last - Math.max(counted, positions.start(i) / chunkLength - 1);
            counted = last;
            chunksThrough[i] = chunks;
        }
    }

    /** The same positions with this many chunks to a side. */
    Sides joined(long chunks) {
        return new Sides(positions, chunkLength, chunks);
    }

    private long chunks() {
        return chunksThrough.length == 0 ? 0 : chunksThrough[chunksThrough.length - 1];
    }

    long count() {
        return -Math.floorDiv(-chunks(), chunksPerSide);
    }

    Ranges get(long number) {
        long first = number * chunksPerSide;
        long last = first + Math.min(chunksPerSide, chunks() - first) - 1;
        return positions.between(startOf(first), Ranges.lastInChunk(startOf(last), chunkLength));
    }

    /** Where a chunk starts, given its number among those with a selected position. */
    private long startOf(long chunk) {
        int found = Arrays.binarySearch(chunksThrough, chunk + 1);
        // Ranges with equal counts end in the same chunk, so any of them will do.
        int range = found < 0 ? -found - 1 : found;
        long lastOfRange = (positions.end(range) - 1) / chunkLength;
        return (lastOfRange - (chunksThrough[range] - 1 - chunk)) * chunkLength;
    }

    /** The number of boxes that one side from each dimension can make. */
    static long countBoxes(List<Sides> dimensions) {
        return dimensions.stream()
                .mapToLong(Sides::count)
                .reduce(1, (boxes, sides) -> boxes * sides);
    }

    /** The box with this number, where the boxes are counted in row-major order. */
    static List<Ranges> box(List<Sides> dimensions, long number) {
        Ranges[] box = new Ranges[dimensions.size()];
        long rest = number;
        for (int axis = box.length - 1; axis >= 0; axis--) {
            Sides sides = dimensions.get(axis);
            box[axis] = sides.get(rest % sides.count());
            rest /= sides.count();
        }
        return List.of(box);
    }
}

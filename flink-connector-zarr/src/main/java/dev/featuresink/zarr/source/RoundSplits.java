package dev.featuresink.zarr.source;

import java.util.List;

/**
 * The splits of a round, which are made one at a time.
 *
 * @param sides for each dimension, the sides of the splits' boxes
 * @param skippedChunks how many chunks of the round the filters rule out
 */
record RoundSplits(Round round, List<Sides> sides, long count, long skippedChunks) {
    ZarrSplit split(long number, long mostRows) {
        List<Ranges> box = Sides.box(sides, number);
        return new ZarrSplit(
                round.shape() + "#" + number,
                round.shape(),
                box,
                0,
                Math.min(mostRows, Ranges.volume(box)));
    }
}

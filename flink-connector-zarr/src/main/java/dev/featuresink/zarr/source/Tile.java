package dev.featuresink.zarr.source;

import dev.featuresink.zarr.format.Elements;
import java.util.List;

/**
 * A box of rows with the chunks that hold them.
 *
 * @param skip how many of its first rows are not wanted
 * @param rows how many are wanted after those
 * @param chunks for each variable, its one chunk; or several, if an ARRAY column spans chunks
 */
record Tile(List<Ranges> box, long skip, long rows, List<List<Elements>> chunks) {}

package dev.featuresink.zarr.source;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/**
 * A range of the rows in a box of whole blocks; {@link Blocks} explains these words. The rows are
 * numbered block by block, within a block tile by tile, and within a tile in row-major order.
 *
 * @param shape the table's shape when the split was made
 * @param box the selected positions along each dimension
 * @param nextRow the first row that has not been emitted
 * @param endRow the row after the last that is wanted
 */
@Internal
public record ZarrSplit(String id, List<Long> shape, List<Ranges> box, long nextRow, long endRow)
        implements SourceSplit {
    @Override
    public String splitId() {
        return id;
    }

    ZarrSplit resumeAt(long row) {
        return new ZarrSplit(id, shape, box, row, endRow);
    }
}

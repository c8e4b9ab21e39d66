package dev.featuresink.zarr.source;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/**
 * Some rows of a box of whole blocks. They are numbered by block, then by tile, then in C order.
 *
 * @param shape the table's shape when the box was found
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

    ZarrSplit after(long rows) {
        return new ZarrSplit(id, shape, box, nextRow + rows, endRow);
    }
}

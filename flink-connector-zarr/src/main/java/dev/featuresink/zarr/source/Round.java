package dev.featuresink.zarr.source;

import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * The rows that one discovery found. The first round has the whole store. Each later round has the
 * rows that an append added along one dimension.
 *
 * @param shape the table's shape with these rows
 * @param axis the dimension that has grown
 * @param from the first new position along it
 * @param blocksPerSplit stored, so that a later release of the connector numbers the splits alike
 */
@Internal
public record Round(List<Long> shape, int axis, long from, int blocksPerSplit) {
    List<Ranges> box() {
        return IntStream.range(0, shape.size())
                .mapToObj(i -> Ranges.of(i == axis ? from : 0, shape.get(i)))
                .toList();
    }
}

package dev.featuresink.zarr.source;

import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * The rows that one look at the store found: all of them at first, and later those that one
 * dimension has gained.
 *
 * @param shape the table's shape with these rows
 * @param axis the dimension that has grown
 * @param from the first new position along it
 * @param blocksPerSplit kept, so that split numbers mean the same to a later version
 */
@Internal
public record Round(List<Long> shape, int axis, long from, int blocksPerSplit) {
    List<Ranges> box() {
        return IntStream.range(0, shape.size())
                .mapToObj(i -> Ranges.of(i == axis ? from : 0, shape.get(i)))
                .toList();
    }
}

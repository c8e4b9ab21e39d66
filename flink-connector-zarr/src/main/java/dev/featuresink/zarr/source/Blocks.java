package dev.featuresink.zarr.source;

import dev.featuresink.zarr.format.Shapes;
import dev.featuresink.zarr.model.Table;
import dev.featuresink.zarr.model.Variable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Divides a table's rows along the chunk boundaries of its arrays.
 *
 * <ul>
 *   <li>A <i>box</i> is a set of rows, given by the selected positions along each dimension. Those
 *       of one dimension are a <i>side</i> of the box.
 *   <li>A <i>block</i> is the box of one chunk of the array with the most dimensions.
 *   <li>A <i>tile</i> is a part of a block that lies within one chunk of every array.
 * </ul>
 *
 * <p>For example, {@code temperature(time, lat)} has chunks of 10 by 100, and {@code lat} has
 * chunks of 50. Then a block is 10 by 100 rows, and has two tiles of 10 by 50.
 */
final class Blocks {
    /** The length of a block along a dimension that none of the selected arrays has. */
    private static final int DEFAULT_LENGTH = 1 << 16;

    /**
     * For each dimension, the distinct chunk lengths of the arrays. The block's length is first.
     */
    private final List<List<Integer>> lengths = new ArrayList<>();

    Blocks(Table table) {
        List<Variable> variables = new ArrayList<>(table.variables());
        variables.sort(
                Comparator.<Variable>comparingInt(variable -> -variable.dimensions().size())
                        .thenComparingLong(variable -> -Shapes.count(variable.chunkShape()))
                        .thenComparing(Variable::name));
        for (String dimension : table.dimensions()) {
            List<Integer> along =
                    variables.stream()
                            .filter(variable -> variable.dimensions().contains(dimension))
                            .map(
                                    variable ->
                                            variable.chunkShape()[
                                                    variable.dimensions().indexOf(dimension)])
                            .distinct()
                            .toList();
            lengths.add(along.isEmpty() ? List.of(DEFAULT_LENGTH) : along);
        }
    }

    int length(int axis) {
        return lengths.get(axis).get(0);
    }

    /** For each dimension, the sides of the blocks in a box. */
    List<Sides> blocksOf(List<Ranges> box) {
        return IntStream.range(0, box.size())
                .mapToObj(axis -> new Sides(box.get(axis), length(axis)))
                .toList();
    }

    Iterator<List<Ranges>> tilesOf(List<Ranges> block) {
        return new TileIterator(block, lengths);
    }

    @Override
    public String toString() {
        return lengths.toString();
    }
}

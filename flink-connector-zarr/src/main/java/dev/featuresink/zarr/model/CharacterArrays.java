package dev.featuresink.zarr.model;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.ElementType;
import dev.featuresink.zarr.format.GroupMetadata;
import java.util.List;
import java.util.Optional;

/** Recognizes netCDF's text, an array of single bytes, by xarray's rule. */
final class CharacterArrays {
    private CharacterArrays() {}

    /**
     * The dimension along which an array's bytes form strings. It has no coordinate, and is used
     * only as the last dimension of arrays of bytes.
     */
    static Optional<String> dimensionOf(ArrayMetadata array, GroupMetadata group) {
        List<String> names = array.dimensionNames().orElse(List.of());
        if (names.isEmpty() || !holdsBytes(array) || array.type().size() != 1) {
            return Optional.empty();
        }
        String last = names.get(names.size() - 1);
        boolean joins =
                !group.arrays().containsKey(last)
                        && group.arrays().values().stream().allMatch(other -> allows(other, last));
        return joins ? Optional.of(last) : Optional.empty();
    }

    private static boolean allows(ArrayMetadata array, String dimension) {
        try {
            List<String> names = array.dimensionNames().orElse(List.of());
            return !names.contains(dimension)
                    || (names.indexOf(dimension) == names.size() - 1 && holdsBytes(array));
        } catch (UnrecoverableException unreadable) {
            // It is reported if a column reads it. Nothing shows that it holds text.
            return false;
        }
    }

    private static boolean holdsBytes(ArrayMetadata array) {
        return array.type().kind() == ElementType.Kind.FIXED_BYTES;
    }
}

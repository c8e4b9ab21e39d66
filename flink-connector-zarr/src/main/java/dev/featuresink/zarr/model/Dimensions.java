package dev.featuresink.zarr.model;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.GroupMetadata;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;

/** Names the dimensions of a group's arrays, also of those whose metadata doesn't. */
@Internal
public final class Dimensions {
    private final GroupMetadata group;
    private final List<String> given;

    /** {@code given} is the option 'dimensions', or empty. */
    public Dimensions(GroupMetadata group, List<String> given) {
        this.group = group;
        this.given = given;
    }

    List<String> of(String name, ArrayMetadata array) {
        List<String> names = array.dimensionNames().orElseGet(() -> guess(name, array));
        if (Set.copyOf(names).size() < names.size()) {
            throw array.error("it has one dimension twice, in " + names);
        }
        return names;
    }

    /** The names, unless they are ambiguous. */
    public Optional<List<String>> find(String name, ArrayMetadata array) {
        try {
            return Optional.of(of(name, array));
        } catch (UnrecoverableException ambiguous) {
            return Optional.empty();
        }
    }

    private List<String> guess(String name, ArrayMetadata array) {
        long[] shape = array.shape();
        if (shape.length == 1 && given.contains(name)) {
            return List.of(name);
        }
        if (shape.length == given.size()) {
            return given;
        }
        if (given.isEmpty() && shape.length == 1) {
            return isLengthOfAGrid(shape[0]) ? List.of(name) : List.of("dim_0");
        }
        Map<String, Long> lengths = given.isEmpty() ? lengthsOfVectors() : lengthsOfGiven();
        List<String> names = new ArrayList<>();
        for (int axis = 0; axis < shape.length; axis++) {
            long length = shape[axis];
            List<String> matches =
                    lengths.keySet().stream()
                            .filter(key -> Objects.equals(lengths.get(key), length))
                            .toList();
            if (matches.isEmpty() && given.isEmpty()) {
                names.add("dim_" + axis);
            } else if (matches.size() == 1 && !names.contains(matches.get(0))) {
                names.add(matches.get(0));
            } else {
                throw array.error(
                        "it doesn't name its dimensions, and its shape %s is ambiguous, as the length %d fits %s. Set 'dimensions' to all their names, in order"
                                .formatted(
                                        Arrays.toString(shape),
                                        length,
                                        matches.isEmpty() ? "none of " + given : matches));
            }
        }
        return names;
    }

    private boolean isLengthOfAGrid(long length) {
        return group.arrays().values().stream()
                .map(ArrayMetadata::shape)
                .anyMatch(
                        shape ->
                                shape.length > 1
                                        && Arrays.stream(shape).anyMatch(n -> n == length));
    }

    private Map<String, Long> lengthsOfVectors() {
        Map<String, Long> lengths = new TreeMap<>();
        group.arrays()
                .forEach(
                        (name, array) -> {
                            if (array.shape().length == 1) {
                                lengths.put(
                                        array.dimensionNames().orElse(List.of(name)).get(0),
                                        array.shape()[0]);
                            }
                        });
        return lengths;
    }

    private Map<String, Long> lengthsOfGiven() {
        Map<String, Long> lengths = new TreeMap<>();
        for (ArrayMetadata array : group.arrays().values()) {
            long[] shape = array.shape();
            for (int axis = 0; shape.length == given.size() && axis < shape.length; axis++) {
                lengths.put(given.get(axis), shape[axis]);
            }
        }
        return lengths;
    }
}

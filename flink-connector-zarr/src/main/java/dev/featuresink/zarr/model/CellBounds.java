package dev.featuresink.zarr.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.GroupMetadata;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** CF's cell bounds: the array that a coordinate's attribute {@code bounds} names. */
final class CellBounds {
    private CellBounds() {}

    static boolean areIn(GroupMetadata group, String name) {
        return group.arrays().values().stream()
                .anyMatch(array -> array.attributes().path("bounds").asText().equals(name));
    }

    /**
     * A copy in which the bounds of a time have its units and calendar, where they lack their own.
     */
    static GroupMetadata withInheritedUnits(GroupMetadata group) {
        SortedMap<String, ArrayMetadata> arrays = new TreeMap<>(group.arrays());
        for (ArrayMetadata time : group.arrays().values()) {
            JsonNode attributes = time.attributes();
            if (attributes.path("units").asText().contains("since")) {
                arrays.computeIfPresent(
                        attributes.path("bounds").asText(),
                        (name, bounds) -> inherit(bounds, attributes));
            }
        }
        return new GroupMetadata(group.json(), arrays, group.groups(), group.consolidated());
    }

    private static ArrayMetadata inherit(ArrayMetadata bounds, JsonNode fromTime) {
        ObjectNode json = bounds.json().deepCopy();
        for (String name : List.of("units", "calendar")) {
            if (fromTime.has(name)) {
                json.withObjectProperty("attributes").putIfAbsent(name, fromTime.get(name));
            }
        }
        return new ArrayMetadata(bounds.store(), bounds.path(), json);
    }
}

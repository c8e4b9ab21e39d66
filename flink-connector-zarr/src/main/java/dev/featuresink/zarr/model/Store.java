package dev.featuresink.zarr.model;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.format.GroupMetadata;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * One group of a store, which is one table.
 *
 * @param group the group's directory, empty for the root
 */
@Internal
public record Store(TableLocation location, String group) implements Serializable {
    /** The metadata, with the attributes that arrays inherit from each other. */
    public GroupMetadata read() throws IOException {
        try (ObjectStore files = location.openStore()) {
            return GroupMetadata.read(files, location.toString(), group)
                    .map(CellBounds::withInheritedUnits)
                    .orElseThrow(
                            () ->
                                    new UnrecoverableException(
                                            "There is no Zarr group or array at %s: it has no zarr.json, .zgroup or .zarray. Check 'path'."
                                                    .formatted(this)));
        }
    }

    @Override
    public String toString() {
        return group.isEmpty() ? location.toString() : location.resolve(group);
    }
}

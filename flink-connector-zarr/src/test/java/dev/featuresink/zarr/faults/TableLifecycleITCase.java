package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.LifecycleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;

class TableLifecycleITCase extends LifecycleSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new ZarrTestTable(Place.onDisk(directory.resolve("store.zarr")), 32);
    }
}

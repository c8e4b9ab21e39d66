package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;

class TableFailoverITCase extends FailoverSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new ZarrTestTable(Place.onDisk(directory.resolve("store.zarr")), 32);
    }
}

package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.BadRowSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;

class TableBadRowTest extends BadRowSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new ZarrTestTable(Place.onDisk(directory), 4);
    }
}

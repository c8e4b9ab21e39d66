package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class GridFailoverITCase extends FailoverSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new GridTestTable(Place.onDisk(directory.resolve("store.zarr")), 10_000);
    }
}

package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.FailoverSuite;
import java.nio.file.Path;
import dev.featuresink.zarr.testing.Place;
import org.junit.jupiter.api.Tag;
import dev.featuresink.common.faults.TestTable;

@Tag("cluster")
class GridFailoverITCase extends FailoverSuite {
@Override protected TestTable newTable(Path directory)  { return new GridTestTable(Place.onDisk(directory.resolve("store.zarr")), 10_000); } }

package dev.featuresink.zarr.faults;

import java.nio.file.Path;
import dev.featuresink.zarr.testing.Place;
import dev.featuresink.common.faults.RandomScheduleSuite;
import dev.featuresink.common.faults.TestTable;

class GridRandomScheduleTest extends RandomScheduleSuite {
@Override protected TestTable newTable(Path directory)  { return new GridTestTable(Place.onDisk(directory.resolve("store.zarr")), 50); } }

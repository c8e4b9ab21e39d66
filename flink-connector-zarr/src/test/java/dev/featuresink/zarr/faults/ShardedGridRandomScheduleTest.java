package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.RandomScheduleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class ShardedGridRandomScheduleTest extends RandomScheduleSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new GridTestTable(
                Place.onDisk(directory.resolve("store.zarr")).with("shard.day=6"), 50);
    }
}

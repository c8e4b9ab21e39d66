package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class ShardedTableProtocolTest extends ProtocolSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new ZarrTestTable(
                Place.onDisk(directory.resolve("store.zarr")).with("shard.row=6"), 2);
    }
}

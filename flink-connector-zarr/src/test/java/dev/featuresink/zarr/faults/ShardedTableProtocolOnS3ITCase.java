package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.OnMinio;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("cluster")
class ShardedTableProtocolOnS3ITCase extends ProtocolSuite {
    @RegisterExtension static final OnMinio MINIO = new OnMinio();

    @Override
    protected TestTable newTable(Path directory) throws Exception {
        return new ZarrTestTable(MINIO.newUnreliablePlace().with("shard.row=6"), 2);
    }
}

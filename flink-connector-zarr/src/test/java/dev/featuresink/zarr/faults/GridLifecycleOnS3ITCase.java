package dev.featuresink.zarr.faults;

import dev.featuresink.common.faults.LifecycleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.zarr.testing.OnMinio;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("cluster")
class GridLifecycleOnS3ITCase extends LifecycleSuite {
    @RegisterExtension static final OnMinio MINIO = new OnMinio();

    @Override
    protected TestTable newTable(Path directory) throws Exception {
        return new GridTestTable(MINIO.newUnreliablePlace(), 10_000);
    }
}

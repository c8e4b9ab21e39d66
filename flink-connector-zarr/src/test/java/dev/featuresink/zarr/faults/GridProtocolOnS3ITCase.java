package dev.featuresink.zarr.faults;

import dev.featuresink.zarr.testing.OnMinio;
import java.nio.file.Path;
import dev.featuresink.common.faults.ProtocolSuite;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.Tag;
import dev.featuresink.common.faults.TestTable;

@Tag("cluster")
class GridProtocolOnS3ITCase extends ProtocolSuite {
@RegisterExtension static final OnMinio MINIO = new OnMinio();

@Override protected TestTable newTable(Path directory) throws Exception { return new GridTestTable(MINIO.newPlace(), 50); } }

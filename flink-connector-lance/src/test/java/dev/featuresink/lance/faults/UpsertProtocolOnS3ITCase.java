package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.UnreliableMinio;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An upsert also writes deletion files, and fetches key files. */
@Tag("cluster")
class UpsertProtocolOnS3ITCase extends ProtocolSuite {
    @RegisterExtension static final UnreliableMinio MINIO = new UnreliableMinio();

    @Override
    protected TestTable newTable(Path directory) {
        return new UpsertTestTable(MINIO.newPath(), MINIO.storageOptions());
    }
}

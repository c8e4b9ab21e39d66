package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.UnreliableMinio;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The fence rests on the store's conditional writes, so the protocol's suite runs on MinIO too. */
class LanceProtocolOnS3ITCase extends ProtocolSuite {
    @RegisterExtension static final UnreliableMinio MINIO = new UnreliableMinio();

    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(MINIO.newPath(), MINIO.storageOptions());
    }
}

package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * The fence rests on the store's conditional writes, so the protocol's suite runs on MinIO too.
 * Some of the connector's requests meet a 503, a reset or a lost reply.
 */
class LanceProtocolOnS3ITCase extends ProtocolSuite {
    @AutoClose private static MinioServer minio;
    @AutoClose private static S3Proxy proxy;

    @BeforeAll
    static void startServer(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
        proxy = S3Proxy.unreliable(minio.endpoint());
    }

    @AfterAll
    static void everyKindOfFaultHasHappened() {
        if (proxy != null) {
            proxy.assertWasUnreliable();
        }
    }

    @Override
    protected TestTable newTable(Path directory) {
        return tableAt(
                minio.path(directory.getFileName() + ".lance"),
                proxy.inPlaceOf(minio.storageOptions()));
    }

    TestTable tableAt(String uri, Map<String, String> storage) {
        return new LanceTestTable(uri, storage);
    }
}

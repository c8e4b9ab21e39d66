package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** The fence rests on the store's conditional writes, so the protocol's suite runs on MinIO too. */
class LanceProtocolOnS3ITCase extends ProtocolSuite {
    private static MinioServer minio;

    @BeforeAll
    static void startServer(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
    }

    @AfterAll
    static void stopServer() {
        if (minio != null) {
            minio.close();
        }
    }

    @Override
    protected TestTable newTable(Path directory) {
        return tableAt(minio.path(directory.getFileName() + ".lance"), minio.storageOptions());
    }

    TestTable tableAt(String uri, Map<String, String> storage) {
        return new LanceTestTable(uri, storage);
    }
}

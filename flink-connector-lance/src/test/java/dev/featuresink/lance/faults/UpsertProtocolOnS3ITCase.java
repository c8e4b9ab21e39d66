package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.common.testing.MinioServer;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** An upsert puts its manifest itself, so it too must meet the conditional writes of MinIO. */
@org.junit.jupiter.api.Tag("cluster")
class UpsertProtocolOnS3ITCase extends ProtocolSuite {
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
        return new UpsertTestTable(
                minio.path(directory.getFileName() + ".lance"), minio.storageOptions());
    }
}

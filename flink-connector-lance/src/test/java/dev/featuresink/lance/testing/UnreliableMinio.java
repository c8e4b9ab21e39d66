package dev.featuresink.lance.testing;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.S3Proxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A MinIO server for one test class, behind a proxy at which some requests meet a 503, a reset or a
 * lost reply.
 */
public final class UnreliableMinio implements BeforeAllCallback, AfterAllCallback {
    private Path directory;
    private MinioServer server;
    private S3Proxy proxy;

    @Override
    public void beforeAll(ExtensionContext context) throws Exception {
        OutsidePrograms.program("minio");
        directory = Files.createTempDirectory("minio");
        server = MinioServer.startIn(directory);
        proxy = S3Proxy.unreliable(server.endpoint());
    }

    public String newPath() {
        return server.path(UUID.randomUUID() + ".lance");
    }

    public Map<String, String> storageOptions() {
        return proxy.inPlaceOf(server.storageOptions());
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (proxy != null) {
            proxy.close();
            server.close();
            FileUtils.deleteDirectory(directory.toFile());
            proxy.assertWasUnreliable();
        }
    }
}

package dev.featuresink.zarr.testing;

import dev.featuresink.common.testing.MinioServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A MinIO server for one test class, started when it is first needed. */
public final class OnMinio implements AfterAllCallback {
    private @Nullable MinioServer server;
    private @Nullable Path directory;

    /** A place that no other test has. Its prefix is one that Lance would spell otherwise. */
    public Place newPlace() throws Exception {
        if (server == null) {
            directory = Files.createTempDirectory("minio");
            server = MinioServer.startIn(directory);
        }
        return Place.on(server, "a b/" + UUID.randomUUID() + ".zarr");
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (server != null) {
            server.close();
            server = null;
            FileUtils.deleteDirectory(directory.toFile());
        }
    }
}

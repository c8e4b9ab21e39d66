package dev.featuresink.lance.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.dataset.TableLoader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A REST namespace for one test class, which owns the version numbers. Every third commit loses its
 * reply, every ninth by a restart of the server. Some other requests lose theirs too.
 */
public final class UnreliableNamespace implements BeforeAllCallback, AfterAllCallback {
    private enum Fault {
        LOST_COMMIT_REPLY,
        RESTART,
        LOST_OTHER_REPLY
    }

    private final AtomicInteger tables = new AtomicInteger();
    private final AtomicInteger commits = new AtomicInteger();
    private final AtomicInteger others = new AtomicInteger();
    private final Set<Fault> struck = ConcurrentHashMap.newKeySet();
    private Path directory;
    private NamespaceServer server;

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        directory = Files.createTempDirectory("namespace");
        server = new NamespaceServer(directory, NamespaceServer.OWNS_VERSIONS);
        server.behave(this::spoil);
    }

    private NamespaceServer.@Nullable Reply spoil(NamespaceServer.Request request)
            throws IOException {
        NamespaceServer.Reply reply = server.forward(request);
        int count = (request.commits() ? commits : others).incrementAndGet();
        if (count % (request.commits() ? 3 : 17) != 0) {
            return reply;
        }
        struck.add(request.commits() ? Fault.LOST_COMMIT_REPLY : Fault.LOST_OTHER_REPLY);
        if (request.commits() && count % 9 == 0) {
            server.restart();
            struck.add(Fault.RESTART);
        }
        return null;
    }

    public TableLoader newTable() throws IOException {
        TableLoader table = server.declare("t" + tables.incrementAndGet());
        assertThat(table).isInstanceOf(TableLoader.Managed.class);
        return table;
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        server.close();
        FileUtils.deleteDirectory(directory.toFile());
        assertThat(struck).containsExactlyInAnyOrder(Fault.values());
    }
}

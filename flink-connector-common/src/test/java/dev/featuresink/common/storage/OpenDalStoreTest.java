package dev.featuresink.common.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Listings of an Azure container, from a scripted server. */
class OpenDalStoreTest {
    private static final int PAGES = 5;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private HttpServer server;
    private volatile boolean silent;

    @BeforeEach
    void startServer() throws IOException {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(threads);
        server.createContext("/", this::reply);
        server.start();
    }

    @AfterEach
    void stopServer() {
        server.stop(0);
        threads.shutdownNow();
    }

    private ObjectStore open(String timeout) throws IOException {
        return TableLocation.of(
                        "az://box/t",
                        Map.of(
                                "endpoint",
                                "http://127.0.0.1:" + server.getAddress().getPort(),
                                "account_name",
                                "test",
                                "secret_account_key",
                                "a2V5",
                                "timeout",
                                timeout))
                .openStore();
    }

    /** Each page has one file, and takes half a second. */
    private void reply(HttpExchange exchange) throws IOException {
        if (silent) {
            return;
        }
        try (exchange) {
            if (exchange.getRequestMethod().equals("HEAD")) {
                exchange.sendResponseHeaders(404, -1);
                return;
            }
            Matcher marker =
                    Pattern.compile("marker=(\\d+)").matcher(exchange.getRequestURI().getQuery());
            int page = marker.find() ? Integer.parseInt(marker.group(1)) : 1;
            LockSupport.parkNanos(Duration.ofMillis(500).toNanos());
            byte[] body =
                    """
                    <EnumerationResults><Blobs><Blob><Name>t/d/f%d</Name><Properties>
                    <Last-Modified>Thu, 01 Sep 2022 07:26:49 GMT</Last-Modified><Etag>e</Etag><Content-Length>1</Content-Length>
                    <Content-Type>text/plain</Content-Type><Content-MD5>m</Content-MD5>
                    </Properties></Blob></Blobs><NextMarker>%s</NextMarker></EnumerationResults>
                    """
                            .formatted(page, page < PAGES ? page + 1 : "")
                            .getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    @Test
    void aListingOfManyPagesMayOutlastTheTimeout() throws IOException {
        try (ObjectStore store = open("2s")) {
            assertThat(store.list("d", "")).containsExactly("f1", "f2", "f3", "f4", "f5");
        }
    }

    @Test
    void aListingOfAServerThatNeverAnswersFails() throws IOException {
        silent = true;
        try (ObjectStore store = open("50ms")) {
            assertThatThrownBy(() -> store.list("d", ""))
                    .isInstanceOf(UnreachableException.class)
                    .hasMessageContaining("storage.timeout");
        }
    }
}

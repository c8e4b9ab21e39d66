package dev.featuresink.lance.dataset;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.featuresink.common.storage.LanceAccess;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.storage.UnreachableException;
import java.io.Closeable;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.lance.Dataset;
import org.lance.OpenDatasetBuilder;
import org.lance.namespace.RestNamespace;

/**
 * Keeps an open dataset supplied with this process's temporary credentials, for as long as a scan
 * or an index build takes.
 *
 * <p>Lance renews credentials only by asking a namespace. For one that is written in Java, its
 * native code needs Jackson under the name that our bundle has relocated. So this is a REST
 * namespace on the loopback address, with one table, which answers only the client that has its
 * random token.
 */
final class CredentialVendor implements Closeable {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final SecureRandom RANDOM = new SecureRandom();

    private final TableLocation location;
    private final HttpServer server;
    private final String authorization;
    private final RestNamespace namespace = new RestNamespace();

    private CredentialVendor(TableLocation location, HttpServer server) {
        this.location = location;
        this.server = server;
        byte[] token = new byte[32];
        RANDOM.nextBytes(token);
        authorization = "Bearer " + HexFormat.of().formatHex(token);
    }

    static CredentialVendor start(TableLocation location, BufferAllocator allocator)
            throws IOException {
        HttpServer server =
                HttpServer.create(
                        new InetSocketAddress(
                                InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0),
                        0);
        CredentialVendor vendor = new CredentialVendor(location, server);
        server.createContext("/", vendor::answer);
        server.start();
        try {
            vendor.namespace.initialize(
                    Map.of(
                            "uri",
                            "http://127.0.0.1:" + server.getAddress().getPort(),
                            "header.Authorization",
                            vendor.authorization),
                    allocator);
            return vendor;
        } catch (RuntimeException e) {
            server.stop(0);
            throw e;
        }
    }

    OpenDatasetBuilder datasetBuilder() {
        return Dataset.open().namespaceClient(namespace).tableId(List.of("table"));
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String given = String.valueOf(exchange.getRequestHeaders().getFirst("Authorization"));
            if (!MessageDigest.isEqual(given.getBytes(UTF_8), authorization.getBytes(UTF_8))) {
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_FORBIDDEN, -1);
                return;
            }
            exchange.getRequestBody().readAllBytes();
            try {
                reply(exchange, HttpURLConnection.HTTP_OK, description());
            } catch (UnreachableException noCredentials) {
                reply(
                        exchange,
                        HttpURLConnection.HTTP_UNAVAILABLE,
                        Map.of("error", String.valueOf(noCredentials.getMessage())));
            }
        }
    }

    private Map<String, Object> description() throws IOException {
        LanceAccess access = location.resolveAccess();
        Map<String, String> options = new HashMap<>(access.options());
        options.put(
                "expires_at_millis",
                Long.toString(
                        System.currentTimeMillis()
                                + access.lease().orElse(Duration.ZERO).toMillis()));
        options.put("refresh_offset_millis", "0");
        return Map.of("location", location.uriForLance(), "storage_options", options);
    }

    private static void reply(HttpExchange exchange, int status, Map<String, Object> content)
            throws IOException {
        byte[] body = JSON.writeValueAsBytes(content);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
    }

    @Override
    public void close() {
        server.stop(0);
        namespace.close();
    }
}

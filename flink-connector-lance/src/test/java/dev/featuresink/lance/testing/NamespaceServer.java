package dev.featuresink.lance.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.featuresink.common.Threads;
import dev.featuresink.lance.dataset.Namespace;
import dev.featuresink.lance.dataset.NamespaceAddress;
import dev.featuresink.lance.dataset.NamespaceId;
import dev.featuresink.lance.dataset.TableLoader;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;
import org.lance.namespace.RestAdapter;

/** The SDK's REST server on 127.0.0.1, behind a front at which a test sees and spoils requests. */
public final class NamespaceServer implements AutoCloseable {
    public static final ObjectMapper JSON = new ObjectMapper();
    public static final Map<String, String> OWNS_VERSIONS =
            Map.of("table_version_tracking_enabled", "true");

    /** {@code target} is the path and the query. */
    public record Request(String method, String target, Headers headers, String body) {
        public boolean is(String operation) {
            return URI.create(target).getPath().endsWith("/" + operation);
        }

        public boolean commits() {
            return is("version/create");
        }

        public JsonNode json() throws IOException {
            return JSON.readTree(body);
        }
    }

    /** An HTTP status, and JSON. */
    public record Reply(int status, String body) {}

    /** What the front does with a request. */
    public interface Front {
        /** Null closes the connection without a reply. */
        @Nullable Reply answer(Request request) throws Exception;
    }

    private final Map<String, String> properties;
    private final HttpServer front = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    private final ExecutorService threads =
            Executors.newCachedThreadPool(Threads.daemons("namespace-front"));
    private final List<Long> granted = new CopyOnWriteArrayList<>();
    private final ReadWriteLock restarts = new ReentrantReadWriteLock();
    private volatile Front behaviour = this::forward;
    private RestAdapter server;

    public NamespaceServer(Object root, Map<String, String> more) throws IOException {
        properties = new HashMap<>(more);
        properties.put("root", root.toString());
        server = started();
        front.setExecutor(threads);
        front.createContext("/", this::serve);
        front.start();
    }

    private RestAdapter started() {
        RestAdapter adapter = new RestAdapter("dir", properties, "127.0.0.1", 0);
        adapter.start();
        return adapter;
    }

    public String uri() {
        return "http://127.0.0.1:" + front.getAddress().getPort();
    }

    public Namespace namespace() {
        return new Namespace(
                new NamespaceAddress.OnServer(uri(), Map.of()), Duration.ofSeconds(60), Map.of());
    }

    public TableLoader declare(String id) throws IOException {
        return namespace().locateOrDeclare(NamespaceId.parse(id));
    }

    public void behave(Front how) {
        behaviour = how;
    }

    /** The version numbers that the server has granted, for any table. */
    public List<Long> granted() {
        return List.copyOf(granted);
    }

    /** Ends the server, and starts another that knows only what is in storage. */
    public void restart() {
        restarts.writeLock().lock();
        try {
            server.close();
            server = started();
        } finally {
            restarts.writeLock().unlock();
        }
    }

    /** Has the real server answer. */
    public Reply forward(Request request) throws IOException {
        restarts.readLock().lock();
        try {
            URI uri = URI.create("http://127.0.0.1:" + server.getPort() + request.target());
            HttpURLConnection call = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
            call.setRequestMethod(request.method());
            call.setRequestProperty("Connection", "close");
            if (request.method().equals("POST")) {
                call.setRequestProperty("Content-Type", "application/json");
                call.setDoOutput(true);
                call.getOutputStream().write(request.body().getBytes(UTF_8));
            }
            int status = call.getResponseCode();
            if (request.commits() && status < 300) {
                granted.add(request.json().get("version").asLong());
            }
            try (InputStream body = status < 400 ? call.getInputStream() : call.getErrorStream()) {
                return new Reply(
                        status, body == null ? "" : new String(body.readAllBytes(), UTF_8));
            }
        } finally {
            restarts.readLock().unlock();
        }
    }

    /** Sends the real server a request of the test's own, with JSON in single quotes. */
    public Reply post(String target, String json) throws IOException {
        return forward(new Request("POST", target, new Headers(), json.replace('\'', '"')));
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            Reply reply =
                    behaviour.answer(
                            new Request(
                                    exchange.getRequestMethod(),
                                    exchange.getRequestURI().toString(),
                                    exchange.getRequestHeaders(),
                                    new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
            if (reply != null) {
                byte[] body = reply.body().getBytes(UTF_8);
                exchange.getResponseHeaders().set("Connection", "close");
                exchange.sendResponseHeaders(reply.status(), body.length == 0 ? -1 : body.length);
                exchange.getResponseBody().write(body);
            }
        } catch (Exception e) {
            throw new IOException(e);
        }
    }

    @Override
    public void close() {
        front.stop(0);
        threads.shutdownNow();
        server.close();
    }
}

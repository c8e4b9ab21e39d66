package dev.featuresink.common.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpEntityContainer;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpMessage;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.impl.io.DefaultBHttpServerConnection;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.jspecify.annotations.Nullable;

/**
 * Stands on 127.0.0.1 in front of an S3 server, and delays, counts and spoils requests. It also
 * serves as an HTTP proxy to that one server.
 */
public final class S3Proxy implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Pattern KEY_ID = Pattern.compile("Credential=([^/]+)/([^/]+)/([^/]+)/");

    private static final List<Fault> PASSING =
            List.of(Fault.SLOW_DOWN, Fault.RESET, Fault.LOST_REPLY);

    private final int serverPort;
    private final ServerSocket listener = new ServerSocket(0, 1024, LOOPBACK);
    private final ExecutorService threads =
            Executors.newCachedThreadPool(Threads.daemons("s3-proxy"));
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final Set<Fault> injected = ConcurrentHashMap.newKeySet();
    private volatile Duration delay = Duration.ZERO;
    private volatile Function<Request, Fault> faults = request -> Fault.NONE;
    private volatile @Nullable Waves waves;

    /** What can go wrong with a request. */
    public enum Fault {
        NONE,
        /** The reply is 503, and the server never sees the request. */
        SLOW_DOWN,
        /** The connection is reset before the server sees the request. */
        RESET,
        /** The server acts, and then the connection is reset. */
        LOST_REPLY,
        /** The reply is S3's for credentials that have run out. */
        EXPIRED
    }

    /**
     * @param target the path and the query
     * @param headers by their names in lower case
     */
    public record Request(String method, String target, Map<String, String> headers) {
        /** The id of the key that signed it, or empty text. */
        public String keyId() {
            return signed(1);
        }

        public String region() {
            return signed(3);
        }

        private String signed(int part) {
            Matcher signature = KEY_ID.matcher(headers.getOrDefault("authorization", ""));
            return signature.find() ? signature.group(part) : "";
        }

        /** Whether it is from Lance, and not from the connector's own client. */
        public boolean isFromLance() {
            return !headers.getOrDefault("user-agent", "").contains("aws-sdk-java");
        }

        @Override
        public String toString() {
            return method + " " + target;
        }
    }

    /**
     * @param roundTrips how many of the requests had to wait for each other, one after another
     */
    public record Traffic(List<Request> requests, int roundTrips) {}

    public S3Proxy(String serverEndpoint) throws IOException {
        serverPort = URI.create(serverEndpoint).getPort();
        threads.submit(
                () -> {
                    while (true) {
                        Socket client = listener.accept();
                        clients.add(client);
                        threads.submit(() -> serve(client));
                    }
                });
    }

    public String endpoint() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    /** The same storage options, but leading here. */
    public Map<String, String> inPlaceOf(Map<String, String> options) {
        Map<String, String> changed = new HashMap<>(options);
        changed.put("endpoint", endpoint());
        return changed;
    }

    public void delayEachRequest(Duration time) {
        delay = time;
    }

    public void inject(Function<Request, Fault> choice) {
        faults = choice;
    }

    /**
     * A proxy that spoils one request in twenty. No file is hit twice in a row, so a client that
     * repeats a request gets through.
     */
    public static S3Proxy unreliable(String serverEndpoint) throws IOException {
        S3Proxy proxy = new S3Proxy(serverEndpoint);
        Random random = new Random(1);
        Set<String> justHit = ConcurrentHashMap.newKeySet();
        proxy.inject(
                request -> {
                    if (justHit.remove(request.toString())
                            || !maySpoil(request)
                            || random.nextInt(20) > 0) {
                        return Fault.NONE;
                    }
                    justHit.add(request.toString());
                    return PASSING.get(random.nextInt(PASSING.size()));
                });
        return proxy;
    }

    /**
     * Of Lance's requests only the uploads of data files. Its others are mostly those with which
     * tests check a table and play the rivals.
     */
    private static boolean maySpoil(Request request) {
        return !request.isFromLance() || request.toString().matches("PUT .*/data/flink-.*");
    }

    public void assertWasUnreliable() {
        assertThat(injected).containsAll(PASSING);
    }

    /** The kinds of fault that have happened. */
    public Set<Fault> injected() {
        return Set.copyOf(injected);
    }

    /** The requests since the last call. */
    public List<Request> takeRequests() {
        return Stream.generate(requests::poll).takeWhile(Objects::nonNull).toList();
    }

    /**
     * Asserts that some work takes at most so many round trips. It has three tries, as a busy
     * machine can make a count too high. {@code next} prepares the work anew.
     */
    public Traffic assertAtMost(int roundTrips, Callable<ThrowingRunnable<Exception>> next)
            throws Exception {
        Traffic traffic = count(next.call());
        for (int tries = 1; tries < 3 && traffic.roundTrips() > roundTrips; tries++) {
            traffic = count(next.call());
        }
        System.out.printf(
                "%d requests in %d round trips%n", traffic.requests().size(), traffic.roundTrips());
        assertThat(traffic.roundTrips())
                .as("the round trips of %s", traffic.requests().stream().limit(60).toList())
                .isBetween(1, roundTrips);
        return traffic;
    }

    /** Counts the requests of some work, in a way that doesn't depend on the machine's speed. */
    private Traffic count(ThrowingRunnable<Exception> work) throws Exception {
        takeRequests();
        Waves counted = new Waves();
        waves = counted;
        try {
            work.run();
        } finally {
            waves = null;
        }
        return new Traffic(takeRequests(), counted.count());
    }

    private boolean serve(Socket socket) throws Exception {
        socket.setTcpNoDelay(true);
        try (socket;
                Socket toServer = new Socket(LOOPBACK, serverPort)) {
            toServer.setTcpNoDelay(true);
            DefaultBHttpServerConnection client =
                    new DefaultBHttpServerConnection("http", Http1Config.DEFAULT);
            DefaultBHttpClientConnection server =
                    new DefaultBHttpClientConnection(Http1Config.DEFAULT);
            client.bind(socket);
            server.bind(toServer);
            for (ClassicHttpRequest request = client.receiveRequestHeader();
                    request != null;
                    request = client.receiveRequestHeader()) {
                if (request.removeHeaders("Expect")) {
                    client.sendResponseHeader(new BasicClassicHttpResponse(100));
                    client.flush();
                }
                client.receiveRequestEntity(request);
                readBody(request);
                Optional<ClassicHttpResponse> reply = handle(request, server);
                if (reply.isEmpty()) {
                    socket.setSoLinger(true, 0);
                    return false;
                }
                client.sendResponseHeader(reply.get());
                client.sendResponseEntity(reply.get());
                client.flush();
                if (reply.get().containsHeader("Connection")
                        && reply.get()
                                .getFirstHeader("Connection")
                                .getValue()
                                .equalsIgnoreCase("close")) {
                    break;
                }
            }
            return true;
        } finally {
            clients.remove(socket);
        }
    }

    /** Nothing if the connection is to be reset. */
    private Optional<ClassicHttpResponse> handle(
            ClassicHttpRequest request, DefaultBHttpClientConnection server) throws Exception {
        Map<String, String> headers = new HashMap<>();
        Stream.of(request.getHeaders())
                .forEach(
                        header ->
                                headers.put(
                                        header.getName().toLowerCase(Locale.ROOT),
                                        header.getValue()));
        Request seen = new Request(request.getMethod(), request.getPath(), headers);
        requests.add(seen);
        Waves counted = waves;
        if (counted != null) {
            counted.enter();
        }
        try {
            Thread.sleep(delay.toMillis());
            Fault fault = faults.apply(seen);
            if (fault != Fault.NONE) {
                injected.add(fault);
            }
            return switch (fault) {
                case NONE -> Optional.of(forward(request, server));
                case SLOW_DOWN -> Optional.of(refusal(seen, 503, "SlowDown"));
                case EXPIRED -> Optional.of(refusal(seen, 400, "ExpiredToken"));
                case RESET -> Optional.empty();
                case LOST_REPLY -> Optional.of(forward(request, server)).filter(lost -> false);
            };
        } finally {
            if (counted != null) {
                counted.leave();
            }
        }
    }

    private static ClassicHttpResponse forward(
            ClassicHttpRequest request, DefaultBHttpClientConnection server)
            throws IOException, HttpException {
        server.sendRequestHeader(request);
        server.sendRequestEntity(request);
        server.flush();
        ClassicHttpResponse reply = server.receiveResponseHeader();
        if (!request.getMethod().equals("HEAD")
                && reply.getCode() != 204
                && reply.getCode() != 304) {
            server.receiveResponseEntity(reply);
            readBody(reply);
        }
        return reply;
    }

    private static <M extends HttpMessage & HttpEntityContainer> void readBody(M message)
            throws IOException {
        HttpEntity body = message.getEntity();
        if (body != null) {
            message.setEntity(new ByteArrayEntity(EntityUtils.toByteArray(body), null));
        }
    }

    private static ClassicHttpResponse refusal(Request request, int status, String code) {
        byte[] body = "<Error><Code>%s</Code></Error>".formatted(code).getBytes(UTF_8);
        ClassicHttpResponse reply = new BasicClassicHttpResponse(status);
        reply.setHeader("Content-Length", body.length);
        if (!request.method().equals("HEAD")) {
            reply.setEntity(new ByteArrayEntity(body, null));
        }
        return reply;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
        for (Socket client : clients) {
            client.close();
        }
    }
}

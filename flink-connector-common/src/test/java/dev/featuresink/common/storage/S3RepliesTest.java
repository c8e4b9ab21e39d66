package dev.featuresink.common.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Replies that S3 documents and MinIO can't be made to give, from a scripted server. */
class S3RepliesTest {
    private static final byte[] CONTENT = {1};

    private final Queue<String> replies = new ConcurrentLinkedQueue<>();
    private HttpServer server;
    private ObjectStore store;

    @BeforeEach
    void startServer() throws IOException {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", this::reply);
        server.start();
        store =
                TableLocation.of(
                                "s3://bucket/t",
                                Map.of(
                                        "endpoint",
                                        "http://127.0.0.1:" + server.getAddress().getPort(),
                                        "region",
                                        "us-east-1",
                                        "access_key_id",
                                        "test-id",
                                        "secret_access_key",
                                        "test-key"))
                        .openStore();
    }

    @AfterEach
    void stopServer() throws IOException {
        store.close();
        server.stop(0);
    }

    /** A reply is a status and S3's error code. */
    private void reply(HttpExchange exchange) throws IOException {
        try (exchange) {
            exchange.getRequestBody().readAllBytes();
            String[] reply = replies.remove().split(" ");
            byte[] body =
                    "<Error><Code>%s</Code></Error>"
                            .formatted(reply[1])
                            .getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(Integer.parseInt(reply[0]), body.length);
            exchange.getResponseBody().write(body);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"409 ConditionalRequestConflict", "500 InternalError", "503 SlowDown"})
    void aPassingFaultIsSentAgainAndIsNeverTakenForALostRace(String fault) throws IOException {
        replies.addAll(List.of(fault, fault, "200 OK"));
        assertThat(store.putIfAbsent("d/f", CONTENT)).isTrue();
        assertThat(replies).isEmpty();

        replies.addAll(Collections.nCopies(5, fault));
        assertThatThrownBy(() -> store.putIfAbsent("d/f", CONTENT))
                .isExactlyInstanceOf(IOException.class)
                .hasMessageContaining(fault.split(" ")[1]);
        assertThat(replies).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"412 PreconditionFailed", "404 NoSuchKey"})
    void aFileThatChangedOrWentIsNotReplaced(String refusal) throws IOException {
        replies.add(refusal);
        assertThat(store.putIfUnchanged("d/f", CONTENT, "\"tag\"")).isFalse();
        assertThat(replies).isEmpty();
    }
}

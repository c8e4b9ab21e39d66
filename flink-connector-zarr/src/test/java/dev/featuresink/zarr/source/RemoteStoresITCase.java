package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RemoteStoresITCase {
    private final AtomicLong sentBytes = new AtomicLong();
    private volatile boolean knowsRanges = true;
    private volatile String broken = "nothing";
    private HttpServer server;
    private Path matrix;

    @BeforeEach
    void serve() throws Exception {
        matrix = Stores.path("matrix");
        // Or else each reply waits for a delayed acknowledgement.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", this::answer);
        server.start();
    }

    @AfterEach
    void stop() {
        if (server != null) {
            server.stop(0);
        }
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            Path file = matrix.resolve(exchange.getRequestURI().getPath().substring(1));
            if (file.endsWith(broken) || !Files.isRegularFile(file)) {
                exchange.sendResponseHeaders(file.endsWith(broken) ? 503 : 404, -1);
                return;
            }
            byte[] content = Files.readAllBytes(file);
            if (exchange.getRequestMethod().equals("HEAD")) {
                exchange.getResponseHeaders().set("Content-Length", "" + content.length);
                exchange.sendResponseHeaders(200, -1);
                return;
            }
            String range = knowsRanges ? exchange.getRequestHeaders().getFirst("Range") : null;
            if (range != null) {
                String[] parts = range.split("[=-]");
                content =
                        Arrays.copyOfRange(
                                content,
                                Integer.parseInt(parts[1]),
                                Integer.parseInt(parts[2]) + 1);
            }
            sentBytes.addAndGet(file.toString().contains("/c/") ? content.length : 0);
            exchange.sendResponseHeaders(range == null ? 200 : 206, content.length);
            exchange.getResponseBody().write(content);
        }
    }

    private String url(String store) {
        return "http://127.0.0.1:" + server.getAddress().getPort() + "/" + store;
    }

    private void assertSameAsLocal(String store, String path, String... options) throws Exception {
        assertThat(new HashSet<>(SourceDriver.of(Stores.scan(path, "", options)).rows))
                .isNotEmpty()
                .isEqualTo(
                        new HashSet<>(
                                SourceDriver.of(Stores.scan(matrix.resolve(store), "")).rows));
    }

    @ParameterizedTest
    @CsvSource({"shards-v3, true", "shards-v3, false", "broadcast-v2, true"})
    void aWebServerGivesTheSameRows(String store, boolean ranges) throws Exception {
        knowsRanges = ranges;
        assertSameAsLocal(store, url(store));
    }

    @Test
    void onlyTheIndexAndOneChunkOfAShardAreFetched() throws Exception {
        SourceDriver run = SourceDriver.of(Stores.scan(url("shards-v3"), "dense INT").limitTo(1));
        assertThat(sentBytes).hasValue(6 * 16 + 4 + run.metric("compressedBytesRead"));
        assertThat(sentBytes.get()).isLessThan(Files.size(matrix.resolve("shards-v3/dense/c/0/0")));
    }

    @Test
    void aServersErrorIsNeverAMissingChunk() {
        broken = "cube/0.0.0";
        assertThatThrownBy(() -> SourceDriver.of(Stores.scan(url("broadcast-v2"), "")))
                .hasMessageContainingAll("array 'cube'", "503");
    }

    @Test
    void httpNeedsConsolidatedMetadataAndTakesNoSecretsOrWrites() {
        assertThatThrownBy(() -> Stores.scan(url("broadcast-v3"), ""))
                .hasMessageContaining("consolidated metadata needs no listing");
        assertThatThrownBy(() -> Stores.scan(url("a?token=hunter2"), ""))
                .hasMessageContaining("without credentials")
                .hasMessageNotContaining("hunter2");
        assertThatThrownBy(() -> TableLocation.of(url("a"), Map.of()))
                .hasMessageContaining("can only be read");
    }

    @Test
    void fromS3TheChunksOfManyTilesAndColumnsAreFetchedTogether(@TempDir Path directory)
            throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory);
                S3Proxy proxy = new S3Proxy(minio.endpoint())) {
            Place place = Place.on(minio, "t.zarr");
            try (DirectJob job =
                    new DirectJob(
                            place.with("chunk.row=10"),
                            "a BIGINT NOT NULL, b BIGINT NOT NULL, c BIGINT NOT NULL",
                            1,
                            null)) {
                for (long i = 0; i < 600; i++) {
                    job.write(i, -i, 2 * i);
                }
                job.checkpoint();
            }
            Scan scan =
                    Stores.scan(
                            minio.path("t.zarr"),
                            "a BIGINT, b BIGINT, c BIGINT",
                            asOptions(proxy.inPlaceOf(minio.storageOptions())));
            S3Proxy.Traffic traffic =
                    proxy.assertAtMost(
                            8,
                            () ->
                                    () ->
                                            assertThat(SourceDriver.of(scan).rows)
                                                    .containsExactlyInAnyOrderElementsOf(
                                                            LongStream.range(0, 600)
                                                                    .mapToObj(
                                                                            i ->
                                                                                    List.<Object>of(
                                                                                            i, -i,
                                                                                            2 * i))
                                                                    .toList()));
            assertThat(traffic.requests())
                    .filteredOn(request -> request.target().matches(".*/c/\\d+"))
                    .hasSize(180);
        }
    }

    private static String[] asOptions(Map<String, String> storage) {
        return storage.entrySet().stream()
                .flatMap(option -> Stream.of("storage." + option.getKey(), option.getValue()))
                .toArray(String[]::new);
    }

    @Test
    void s3GivesTheSameRows(@TempDir Path directory) throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory)) {
            String[] options = asOptions(minio.storageOptions());
            for (String name : List.of("shards-v3", "broadcast-v3")) {
                String path = minio.path("my stores/" + name);
                Path local = matrix.resolve(name);
                try (ObjectStore bucket =
                                TableLocation.of(path, minio.storageOptions())
                                        .spelledAsTyped()
                                        .openStore();
                        Stream<Path> files = Files.walk(local)) {
                    for (Path file : files.filter(Files::isRegularFile).toList()) {
                        bucket.put(local.relativize(file).toString(), Files.readAllBytes(file));
                    }
                }
                assertSameAsLocal(name, path, options);
            }
        }
    }
}

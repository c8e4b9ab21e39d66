package dev.featuresink.common.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The contract of {@link ObjectStore} on a real S3 server. */
class S3StoreTest {
    private static final byte[] ONE = "one".getBytes(UTF_8);
    private static final byte[] OTHER = "other".getBytes(UTF_8);

    @AutoClose private static MinioServer minio;
    @AutoClose private ObjectStore store;
    private String table;

    @BeforeAll
    static void startMinio(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
    }

    @BeforeEach
    void openStore() throws IOException {
        table = minio.path("my données/a+b=" + UUID.randomUUID());
        store = open(table, Map.of());
    }

    private static ObjectStore open(String path, Map<String, String> changes) throws IOException {
        Map<String, String> options = new HashMap<>(minio.storageOptions());
        options.putAll(changes);
        return TableLocation.of(path, options).openStore();
    }

    @Test
    void putCreatesAndReplaces() throws IOException {
        assertThat(store.read("d/f")).isEmpty();
        store.put("d/f", OTHER);
        assertThat(store.read("d/f")).contains(OTHER);
        store.put("d/f", ONE);
        assertThat(store.read("d/f")).contains(ONE);
    }

    @Test
    void anEmptyFileExists() throws IOException {
        assertThat(store.putIfAbsent("d/f", new byte[0])).isTrue();
        assertThat(store.read("d/f")).contains(new byte[0]);
        assertThat(store.sizes(List.of("d/f"))).isEqualTo(Map.of("d/f", 0L));
        assertThat(store.list("d", "")).containsExactly("f");
    }

    @Test
    void putIfAbsentKeepsTheFirstContent() throws IOException {
        assertThat(store.putIfAbsent("d/f", ONE)).isTrue();
        assertThat(store.putIfAbsent("d/f", OTHER)).isFalse();
        assertThat(store.read("d/f")).contains(ONE);
    }

    @Test
    void racingCreatorsHaveOneWinner() throws Exception {
        List<Callable<Boolean>> creators = new ArrayList<>();
        for (byte creator = 0; creator < 8; creator++) {
            byte[] content = {creator};
            creators.add(() -> store.putIfAbsent("d/f", content));
        }
        ExecutorService threads = Executors.newFixedThreadPool(creators.size());
        List<Boolean> won = new ArrayList<>();
        try {
            for (Future<Boolean> outcome : threads.invokeAll(creators)) {
                won.add(outcome.get());
            }
        } finally {
            threads.shutdown();
        }
        assertThat(won).containsOnlyOnce(true);
        assertThat(store.read("d/f")).contains(new byte[] {(byte) won.indexOf(true)});
    }

    @Test
    void listsOnlyTheDirectorysOwnFilesWithThePrefix() throws IOException {
        for (String key : List.of("d/a", "d/a-1", "d/a é+2", "d/b", "d/a-x/deep", "d2/a", "a")) {
            store.put(key, ONE);
        }
        assertThat(store.list("d", "a")).containsExactlyInAnyOrder("a", "a-1", "a é+2");
        assertThat(store.list("d", "")).containsExactlyInAnyOrder("a", "a-1", "a é+2", "b");
        assertThat(store.list("d", "c")).isEmpty();
        assertThat(store.list("absent", "")).isEmpty();
    }

    @Test
    void listsPageByPageAndDeletesInBatches() throws Exception {
        List<String> names = IntStream.rangeClosed(0, 1000).mapToObj(i -> "f" + i).toList();
        List<String> keys = names.stream().map(name -> "d/" + name).toList();
        Parallel.forEach(store, keys, key -> store.put(key, ONE));
        try (S3Proxy proxy = new S3Proxy(minio.endpoint());
                ObjectStore slow =
                        open(table, Map.of("endpoint", proxy.endpoint(), "timeout", "4s"))) {
            assertThat(slow.listFirst("d", 2))
                    .map(ObjectStore.Listed::name)
                    .containsExactly("f0", "f1");
            // Each page comes in time, and the two together don't.
            proxy.delayEachRequest(Duration.ofMillis(2100));
            assertThat(slow.list("d", "f")).containsExactlyInAnyOrderElementsOf(names);
            proxy.delayEachRequest(Duration.ZERO);
            assertThat(proxy.assertAtMost(1, () -> () -> slow.delete(keys)).requests()).hasSize(2);
        }
        assertThat(store.list("d", "")).isEmpty();
    }

    @Test
    void whatItHasWrittenItselfNeverHidesAnotherWritersChange() throws IOException {
        store.putIfAbsent("d/f", ONE);
        assertThat(store.read("d/f")).contains(ONE);
        try (ObjectStore rival = open(table, Map.of())) {
            rival.put("d/f", OTHER);
            assertThat(store.read("d/f")).contains(OTHER);
            assertThat(store.readListed("d/f", store.listFirst("d", 1).get(0).tag()))
                    .contains(OTHER);
            rival.delete(List.of("d/f"));
            assertThat(store.read("d/f")).isEmpty();
        }
    }

    @Test
    void anUploadInPartsSurvivesTheLossOfEveryFirstReply(@TempDir Path directory)
            throws IOException {
        byte[] content = new byte[2 * S3Upload.PART_BYTES + 1];
        new Random(1).nextBytes(content);
        Set<String> seen = ConcurrentHashMap.newKeySet();
        try (S3Proxy proxy = new S3Proxy(minio.endpoint());
                ObjectStore lossy = open(table, Map.of("endpoint", proxy.endpoint()))) {
            proxy.inject(
                    request ->
                            seen.add(request.toString())
                                    ? S3Proxy.Fault.LOST_REPLY
                                    : S3Proxy.Fault.NONE);
            lossy.upload("d/f", Files.write(directory.resolve("f"), content));
        }
        assertThat(seen).filteredOn(request -> request.contains("partNumber")).hasSize(3);
        assertThat(store.read("d/f")).contains(content);
    }

    @Test
    void aFailedTaskIsThrownOnceTheOthersHaveEnded() throws IOException {
        CountDownLatch failed = new CountDownLatch(1);
        assertThatThrownBy(
                        () ->
                                new Parallel()
                                        .add(
                                                () -> {
                                                    ThrowingRunnable.unchecked(failed::await).run();
                                                    store.put("d/late", ONE);
                                                })
                                        .add(
                                                () -> {
                                                    failed.countDown();
                                                    throw new IOException("first");
                                                })
                                        .run(store))
                .hasMessage("first");
        assertThat(store.list("d", "")).containsExactly("late");
    }

    @Test
    void aTableDoesNotSeeOneWhoseNameStartsTheSame() throws IOException {
        try (ObjectStore neighbour = open(table + "2", Map.of())) {
            neighbour.put("d/f", ONE);
        }
        assertThat(store.list("d", "")).isEmpty();
    }

    @Test
    void aTableMayBeAWholeBucket() throws IOException {
        try (ObjectStore bucket = open(minio.path(""), Map.of())) {
            bucket.put("top/f", ONE);
            assertThat(bucket.list("top", "")).containsExactly("f");
        }
    }

    @Test
    void sizesAndDeletePassOverAbsentFiles() throws IOException {
        store.put("d/a", ONE);
        store.put("d/b", OTHER);
        assertThat(store.sizes(List.of("d/a", "d/b", "d/c")))
                .isEqualTo(Map.of("d/a", 3L, "d/b", 5L));
        store.delete(List.of("d/a", "d/c"));
        assertThat(store.list("d", "")).containsExactly("b");
    }

    /** One use of a store. */
    interface Use {
        void on(ObjectStore store) throws IOException;
    }

    static Stream<Named<Use>> uses() {
        Use delete = store -> store.delete(List.of("d/f"));
        return Stream.concat(readsAndWrites(), Stream.of(Named.of("delete", delete)));
    }

    static Stream<Named<Use>> readsAndWrites() {
        return Stream.of(
                Named.of("list", store -> store.list("d", "")),
                Named.of("read", store -> store.read("d/f")),
                Named.of("sizes", store -> store.sizes(List.of("d/f"))),
                Named.of("put", store -> store.put("d/f", ONE)),
                Named.of("putIfAbsent", store -> store.putIfAbsent("d/f", ONE)));
    }

    @ParameterizedTest
    @MethodSource("uses")
    void aWrongPasswordIsAnErrorWithoutSecrets(Use use) throws IOException {
        try (ObjectStore refused = open(table, Map.of("secret_access_key", "not-the-key"))) {
            assertThatThrownBy(() -> use.on(refused))
                    .isExactlyInstanceOf(IOException.class)
                    .hasMessageContainingAll(table, "credentials")
                    .hasMessageNotContainingAny("not-the-key", MinioServer.ACCESS_KEY);
        }
    }

    @ParameterizedTest
    @MethodSource("readsAndWrites")
    void aMissingBucketIsAnErrorAndNotAnAbsentFile(Use use) throws IOException {
        try (ObjectStore nowhere = open("s3://no-such-bucket/t", Map.of())) {
            assertThatThrownBy(() -> use.on(nowhere))
                    .isExactlyInstanceOf(IOException.class)
                    .hasMessageContaining("s3://no-such-bucket/t");
        }
    }

    @ParameterizedTest
    @MethodSource("uses")
    void aClosedPortIsUnreachable(Use use) throws IOException {
        String endpoint = "http://127.0.0.1:" + MinioServer.unusedPort();
        try (ObjectStore away = open(table, Map.of("endpoint", endpoint))) {
            assertThatThrownBy(() -> use.on(away)).isInstanceOf(UnreachableException.class);
        }
    }

    @Test
    void aServerThatNeverAnswersIsUnreachable() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            String endpoint = "http://127.0.0.1:" + silent.getLocalPort();
            try (ObjectStore away = open(table, Map.of("endpoint", endpoint, "timeout", "50ms"))) {
                assertThatThrownBy(() -> away.read("d/f"))
                        .isInstanceOf(UnreachableException.class)
                        .hasMessageContaining("storage.timeout");
            }
        }
    }

    @Test
    void worksAgainWhenTheServerIsBack() throws Exception {
        store.put("d/f", ONE);
        minio.stop();
        try {
            assertThatThrownBy(() -> store.read("d/f")).isInstanceOf(UnreachableException.class);
        } finally {
            minio.start();
        }
        assertThat(store.read("d/f")).contains(ONE);
    }
}

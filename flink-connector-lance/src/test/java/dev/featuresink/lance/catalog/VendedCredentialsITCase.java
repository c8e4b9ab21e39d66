package dev.featuresink.lance.catalog;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.dataset.Namespace;
import dev.featuresink.lance.dataset.NamespaceId;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.NamespaceServer;
import dev.featuresink.lance.testing.NamespaceServer.Reply;
import dev.featuresink.lance.testing.Sql;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.sts.StsClient;
import software.amazon.awssdk.services.sts.model.Credentials;

/** A namespace on MinIO whose clients have no storage credentials of their own. */
@Tag("cluster")
class VendedCredentialsITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final Duration LIFE = Duration.ofSeconds(4);

    @TempDir static Path directory;
    private static MinioServer minio;

    /** When each vended key runs out. MinIO's own last for 15 minutes, so the proxy ends them. */
    private final Map<String, Long> ends = new ConcurrentHashMap<>();

    private final Set<String> secrets = ConcurrentHashMap.newKeySet();
    private S3Proxy storage;
    private NamespaceServer server;

    /** A row of the tables here. */
    public record Id(long id) {}

    @BeforeAll
    static void startMinio() throws Exception {
        minio = MinioServer.startIn(directory);
    }

    @AfterAll
    static void stopMinio() {
        if (minio != null) {
            minio.close();
        }
    }

    @BeforeEach
    void startServer(TestInfo test) throws Exception {
        storage = new S3Proxy(minio.endpoint());
        storage.inject(
                request ->
                        ends.getOrDefault(request.keyId(), 0L) < System.currentTimeMillis()
                                ? S3Proxy.Fault.EXPIRED
                                : S3Proxy.Fault.NONE);
        Map<String, String> properties = new HashMap<>(NamespaceServer.OWNS_VERSIONS);
        serversOptions().forEach((name, value) -> properties.put("storage." + name, value));
        properties.put("vend_input_storage_options", "true");
        properties.put("vend_input_storage_options_refresh_interval_millis", "" + LIFE.toMillis());
        server =
                new NamespaceServer(
                        minio.path(test.getTestMethod().orElseThrow().getName()), properties);
    }

    /** In the spelling that no environment variable overrides. */
    private static Map<String, String> serversOptions() throws IOException {
        return TableLocation.of(minio.path("any"), minio.storageOptions()).resolveOptions();
    }

    @AfterEach
    void stopServer() throws IOException {
        server.close();
        storage.close();
    }

    /** Puts new temporary keys in the place of those that the server vends. */
    private Reply withTemporaryKeys(NamespaceServer.Request request) throws IOException {
        Reply reply = server.forward(request);
        if (!reply.body().contains("expires_at_millis")) {
            return reply;
        }
        Credentials keys;
        try (StsClient sts =
                StsClient.builder()
                        .endpointOverride(URI.create(minio.endpoint()))
                        .region(Region.US_EAST_1)
                        .credentialsProvider(
                                () ->
                                        AwsBasicCredentials.create(
                                                MinioServer.ACCESS_KEY, MinioServer.SECRET_KEY))
                        .build()) {
            keys = sts.assumeRole(role -> role.durationSeconds(900)).credentials();
        }
        long end = System.currentTimeMillis() + LIFE.toMillis();
        ends.put(keys.accessKeyId(), end);
        secrets.addAll(List.of(keys.secretAccessKey(), keys.sessionToken()));
        ObjectNode json = (ObjectNode) NamespaceServer.JSON.readTree(reply.body());
        json.putObject("storage_options")
                .put("aws_endpoint", storage.endpoint())
                .put("aws_region", "us-east-1")
                .put("aws_access_key_id", keys.accessKeyId())
                .put("aws_secret_access_key", keys.secretAccessKey())
                .put("aws_session_token", keys.sessionToken())
                .put("expires_at_millis", Long.toString(end));
        return new Reply(reply.status(), json.toString());
    }

    private Sql session() throws Exception {
        return Sql.batch()
                .run(
                        "CREATE CATALOG lake WITH ('type' = 'lance-namespace', 'impl' = 'rest',"
                                + " 'uri' = '%s')",
                        server.uri())
                .run("USE CATALOG lake");
    }

    @Test
    void bothClientsRenewTheKeysAndNeitherTheJobNorTheTableHoldsThem() throws Exception {
        server.behave(this::withTemporaryKeys);
        Sql sql = session().run("CREATE TABLE t (id BIGINT)").run("INSERT INTO t VALUES (1), (2)");
        TableLoader loader = server.declare("t");
        try (OpenVersion open = loader.open(VersionChoice.LATEST)) {
            Set<String> outlived = Set.copyOf(ends.keySet());
            Thread.sleep(LIFE.toMillis());
            storage.takeRequests();
            open.queries().delete("id = 1");
            assertThat(storage.takeRequests())
                    .anyMatch(S3Proxy.Request::isFromLance)
                    .anyMatch(request -> !request.isFromLance())
                    .noneMatch(request -> outlived.contains(request.keyId()));
        }

        assertThat(sql.rows("SELECT * FROM t")).containsExactly("2");
        assertThat(LanceTables.rows(loader.location().toString(), serversOptions()))
                .containsExactly(Map.of("id", 2L));
        assertThat(server.granted()).containsExactly(1L, 2L, 3L);
        byte[] job =
                InstantiationUtil.serializeObject(
                        LanceSink.builder(Id.class)
                                .setNamespace("rest", Map.of("uri", server.uri()))
                                .setTableId("t")
                                .build());
        assertThat(new String(job, ISO_8859_1)).contains(server.uri()).doesNotContain(secrets);
        try (Stream<Path> files =
                Files.walk(directory.resolve("data").resolve(MinioServer.BUCKET))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                assertThat(Files.readString(file, ISO_8859_1)).doesNotContain(secrets);
            }
        }
    }

    @Test
    void aDirectoryNamespaceUsesTheCatalogsOwnOptions() throws Exception {
        Sql sql =
                Sql.batch()
                        .run(
                                "CREATE CATALOG lake WITH ('type' = 'lance-namespace', 'impl' ="
                                        + " 'dir', 'root' = '%s' %s)",
                                minio.path("dir"),
                                minio.storageOptions().entrySet().stream()
                                        .map(
                                                option ->
                                                        ", 'storage.%s' = '%s'"
                                                                .formatted(
                                                                        option.getKey(),
                                                                        option.getValue()))
                                        .collect(Collectors.joining()));
        sql.run("USE CATALOG lake")
                .run("CREATE DATABASE db")
                .run("CREATE TABLE db.t AS SELECT 1 AS n");

        assertThat(sql.rows("SELECT * FROM db.t")).containsExactly("1");
        assertThat(sql.rows("SHOW TABLES IN db")).containsExactly("t");
        assertThat(sql.run("DROP DATABASE db CASCADE").rows("SHOW DATABASES"))
                .containsExactly("default");
    }

    @Test
    void keysServeToTheirEndWhileTheNamespaceIsDown() throws Exception {
        // These are the SDK's own vended options, with the server's lasting keys.
        TableLoader loader = server.declare("t");
        try (ObjectStore store = loader.location().openStore()) {
            store.put("note", new byte[1]);
            AtomicInteger asked = new AtomicInteger();
            server.behave(
                    request ->
                            asked.incrementAndGet() == 1
                                    ? server.forward(request)
                                    : new Reply(403, "{\"code\": 15, \"error\": \"revoked\"}"));
            // One renewal succeeds. The read that meets the first refusal succeeds too.
            while (asked.get() < 2) {
                Thread.sleep(50);
                assertThat(store.read("note")).isPresent();
            }
            Thread.sleep(LIFE.toMillis() / 2);
            assertThatThrownBy(() -> store.read("note"))
                    .hasMessageContainingAll("no valid storage credentials", "revoked");
            server.behave(server::forward);
            assertThat(store.read("note")).isPresent();
        }
    }

    @Test
    void optionsThatCannotBeObeyedAreRefusedUnlessTheUserHasCredentials() throws Exception {
        server.behave(
                request -> {
                    Reply reply = server.forward(request);
                    return new Reply(
                            reply.status(),
                            reply.body().replace("allow_http", "aws_sse_customer_key"));
                });
        assertThatThrownBy(server.declare("t").location()::openStore)
                .hasMessageContainingAll("aws_sse_customer_key", "credentials of your own");

        Namespace withOwnKeys =
                new Namespace(server.namespace().address(), LIFE, minio.storageOptions());
        assertThat(new TableDirectory(withOwnKeys.locate(NamespaceId.parse("t"))).exists())
                .isFalse();

        server.behave(
                request ->
                        new Reply(
                                200,
                                """
                                {"location": "az://lake/t", "storage_options": {"azure_storage_endpoint": "%s",
                                 "azure_storage_sas_token": "sig=1", "expires_at_millis": "1"}}
                                """
                                        .formatted(storage.endpoint())));
        assertThatThrownBy(server.declare("t").location()::openStore)
                .hasMessageContaining("only those for S3 can be renewed");
    }
}

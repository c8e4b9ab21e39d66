package dev.featuresink.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Manual;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.common.testing.S3Proxy.Request;
import dev.featuresink.e2e.cluster.fixture.MotoServer;
import dev.featuresink.examples.sql.SqlRunner;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Each way to an identity gives Lance and our own client the same keys. Every address here is on
 * 127.0.0.1.
 */
@Tag("cluster")
class S3IdentityITCase {
    private static final String ROLE = "arn:aws:iam::123456789012:role/writer";
    private static final Duration LIFETIME = Duration.ofSeconds(4);
    private static final Map<String, String> OTHER_KEYS =
            Map.of("AWS_ACCESS_KEY_ID", "from-variables", "AWS_SECRET_ACCESS_KEY", "secret");

    @AutoClose private static MotoServer moto;
    @AutoClose private S3Proxy s3;
    @AutoClose private S3Proxy sts;
    @TempDir private Path home;
    private HttpServer agent;

    /** When each key that the agent has handed out expires. */
    private final Map<String, Instant> vended = new ConcurrentHashMap<>();

    @BeforeAll
    static void startMoto(@TempDir Path directory) throws Exception {
        moto = MotoServer.startIn(directory);
    }

    @BeforeEach
    void startServers() throws IOException {
        s3 = new S3Proxy(moto.endpoint());
        sts = new S3Proxy(moto.endpoint());
        agent = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        agent.createContext("/", this::vend);
        agent.start();
    }

    @AfterEach
    void stopAgent() {
        agent.stop(0);
    }

    /**
     * Answers as the agents of ECS and of EKS Pod Identity do. The path is the keys' lifetime in
     * seconds.
     */
    private void vend(HttpExchange exchange) throws IOException {
        try (exchange) {
            if (!"pod-token".equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
                exchange.sendResponseHeaders(403, -1);
                return;
            }
            String id = "vended-" + UUID.randomUUID();
            Instant end =
                    Instant.now()
                            .plusSeconds(
                                    Long.parseLong(
                                            exchange.getRequestURI().getPath().substring(1)));
            vended.put(id, end);
            byte[] body =
                    "{\"AccessKeyId\": \"%s\", \"SecretAccessKey\": \"secret\", \"Token\": \"token\", \"Expiration\": \"%s\"}"
                            .formatted(id, end)
                            .getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private Map<String, String> container(Duration lifetime) throws IOException {
        return Map.of(
                "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                "http://127.0.0.1:" + agent.getAddress().getPort() + "/" + lifetime.toSeconds(),
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
                Files.writeString(home.resolve("pod-token"), "pod-token").toString());
    }

    /**
     * A JVM can't change its own environment. Takes a pause in ms, a path, and options as
     * name=value. Prints the rows that it has read back.
     */
    static final class Child {
        private static final int ROWS = 300;

        public static void main(String[] args) throws Exception {
            long pause = Long.parseLong(args[0]);
            TableLocation table =
                    TableLocation.of(
                            args[1],
                            Stream.of(args)
                                    .skip(2)
                                    .map(option -> option.split("=", 2))
                                    .collect(
                                            Collectors.toMap(
                                                    option -> option[0], option -> option[1])));
            Random random = new Random(1);
            try (DirectJob job = DirectJob.of(table, "id BIGINT, v BYTES", "id")) {
                for (long id = 0; id < 2 * ROWS; id++) {
                    // With a pause, the file is large enough to be sent in parts.
                    byte[] value = new byte[pause > 0 ? 40_000 : 1];
                    random.nextBytes(value);
                    job.put(id, value);
                    Thread.sleep(id == ROWS ? pause : 0);
                }
                job.commit();
            }
            long rows = 0;
            try (OpenVersion open = TableLoader.of(table).open(VersionChoice.LATEST)) {
                Thread.sleep(pause);
                try (OpenVersion.Batches scan =
                        open.scan(new ScanRequest().columns(List.of("id", "v")))) {
                    for (VectorSchemaRoot batch = scan.next(); batch != null; batch = scan.next()) {
                        rows += batch.getRowCount();
                    }
                }
            }
            System.out.println(rows + " rows");
        }
    }

    private ProcessBuilder child(Duration pause, Map<String, String> variables, String... options) {
        ProcessBuilder child =
                java(
                        variables,
                        Child.class,
                        Long.toString(pause.toMillis()),
                        "s3a://" + MotoServer.BUCKET + "/" + UUID.randomUUID());
        child.command().addAll(List.of(options));
        return child;
    }

    private ProcessBuilder java(Map<String, String> variables, Class<?> main, String... arguments) {
        // The bundle comes first. Its copy of the SDK is relocated, and finds some classes by their
        // names.
        List<String> classPath = new ArrayList<>(List.of(System.getProperty("lance.bundle")));
        classPath.addAll(Project.CLASS_PATH);
        ProcessBuilder child = Project.java(classPath, main, arguments);
        child.environment().keySet().removeIf(name -> name.matches("(?i)AWS_.*|.*_PROXY"));
        child.environment()
                .putAll(
                        Map.of(
                                "AWS_EC2_METADATA_DISABLED", "true",
                                "AWS_CONFIG_FILE", home.resolve("config").toString(),
                                "AWS_SHARED_CREDENTIALS_FILE",
                                        home.resolve("credentials").toString(),
                                "AWS_ENDPOINT_URL_STS", sts.endpoint(),
                                "AWS_REGION", "eu-north-1"));
        child.environment().putAll(variables);
        return child;
    }

    private List<Request> run(ProcessBuilder child) throws Exception {
        assertThat(OutsidePrograms.outputOf(child)).endsWith(2 * Child.ROWS + " rows");
        List<Request> requests = s3.takeRequests();
        assertThat(requests).map(Request::isFromLance).contains(true, false);
        return requests;
    }

    /** The one key that has signed all requests. */
    private String keyOf(Map<String, String> variables, String... options) throws Exception {
        ProcessBuilder child = child(Duration.ZERO, variables, options);
        child.command().add("endpoint=" + s3.endpoint());
        List<Request> requests = run(child);
        assertThat(requests).map(Request::region).containsOnly("eu-north-1");
        assertThat(requests).map(Request::keyId).containsOnly(requests.get(0).keyId());
        return requests.get(0).keyId();
    }

    @Test
    void keysFromVariables() throws Exception {
        assertThat(keyOf(OTHER_KEYS)).isEqualTo("from-variables");
    }

    @Test
    void keysInOptionsWithTheRegionOnlyInAVariable() throws Exception {
        assertThat(keyOf(OTHER_KEYS, "access_key_id=from-options", "secret_access_key=secret"))
                .isEqualTo("from-options");
    }

    @Test
    void aProfileBringsItsKeysItsRegionAndItsEndpoint() throws Exception {
        Files.writeString(
                home.resolve("config"),
                "[profile team]\nregion = ap-south-1\nendpoint_url = " + s3.endpoint() + "\n");
        Files.writeString(
                home.resolve("credentials"),
                "[team]\naws_access_key_id = from-profile\naws_secret_access_key = secret\n");
        // Should a client miss the profile's endpoint, the proxy keeps it on this machine.
        ProcessBuilder child =
                child(Duration.ZERO, OTHER_KEYS, "profile=team", "proxy_url=" + s3.endpoint());
        child.environment().remove("AWS_REGION");
        assertThat(run(child))
                .map(
                        request ->
                                request.keyId()
                                        + " "
                                        + request.region()
                                        + " http://"
                                        + request.headers().get("host"))
                .containsOnly("from-profile ap-south-1 " + s3.endpoint());
    }

    @Test
    void aWebIdentityIsExchangedOnce() throws Exception {
        Path token = Files.writeString(home.resolve("token"), "a-web-token");
        assertThat(
                        keyOf(
                                Map.of(
                                        "AWS_WEB_IDENTITY_TOKEN_FILE",
                                        token.toString(),
                                        "AWS_ROLE_ARN",
                                        ROLE)))
                .startsWith("ASIA");
        assertThat(sts.takeRequests()).hasSize(1);
    }

    @Test
    void aContainersCredentialsAreFetchedOnce() throws Exception {
        String key = keyOf(container(Duration.ofHours(6)));
        assertThat(vended).containsOnlyKeys(key);
    }

    @Test
    void aRoleIsAssumedWithTheKeysOfTheProcess() throws Exception {
        assertThat(keyOf(OTHER_KEYS, "role_arn=" + ROLE)).startsWith("ASIA");
        assertThat(sts.takeRequests()).map(Request::keyId).containsExactly("from-variables");
    }

    @Test
    void theManualsCatalogWritesAndReadsUnderItsRole() throws Exception {
        String script =
                Manual.snippets("object-stores.md", "sql").get(0)
                        + "USE CATALOG lake; CREATE TABLE t (id INT); CREATE TABLE u (id INT);"
                        + "INSERT INTO t VALUES (1), (2); INSERT INTO u SELECT id FROM t;";
        Map<String, String> variables = new HashMap<>(OTHER_KEYS);
        variables.put("AWS_ENDPOINT_URL_S3", s3.endpoint());
        OutsidePrograms.outputOf(
                java(
                        variables,
                        SqlRunner.class,
                        Files.writeString(home.resolve("job.sql"), script).toString()));
        assertThat(s3.takeRequests())
                .map(Request::keyId)
                .isNotEmpty()
                .allMatch(key -> key.startsWith("ASIA"));
        Map<String, String> direct =
                Map.of(
                        "endpoint",
                        moto.endpoint(),
                        "region",
                        "eu-north-1",
                        "allow_http",
                        "true",
                        "access_key_id",
                        "any",
                        "secret_access_key",
                        "any");
        assertThat(OutsideReader.pylance("s3://features/warehouse/u.lance", direct))
                .containsExactlyInAnyOrderElementsOf(Json.rows("[{id: 1}, {id: 2}]"));
    }

    @Test
    void anOpenFileAndAnOpenTableOutliveTheirCredentials() throws Exception {
        s3.inject(
                request ->
                        Instant.now().isAfter(vended.getOrDefault(request.keyId(), Instant.MIN))
                                ? S3Proxy.Fault.EXPIRED
                                : S3Proxy.Fault.NONE);
        List<Request> requests =
                run(
                        child(
                                LIFETIME.plusSeconds(1),
                                container(LIFETIME),
                                "endpoint=" + s3.endpoint()));
        assertThat(requests)
                .filteredOn(request -> request.target().contains("partNumber="))
                .hasSizeGreaterThan(1);
        assertThat(requests.stream().filter(Request::isFromLance).map(Request::keyId).distinct())
                .hasSizeGreaterThan(1);
        assertThat(s3.injected()).isEmpty();
    }

    @Test
    void withoutAnyCredentialsTheErrorNamesTheWays() {
        assertThatThrownBy(() -> keyOf(Map.of()))
                .hasMessageContainingAll(
                        "no AWS credentials", "storage.access_key_id", "storage.skip_signature");
        assertThat(s3.takeRequests()).isEmpty();
    }

    @Test
    void aProxyAVirtualHostAndRequesterPaysReachBothClients() throws Exception {
        // Nothing listens on this port, so only the proxy leads to the server.
        String host = "localhost:" + MinioServer.unusedPort();
        for (String endpoint : List.of(host, MotoServer.BUCKET + "." + host)) {
            List<Request> requests =
                    run(
                            child(
                                    Duration.ZERO,
                                    OTHER_KEYS,
                                    "endpoint=http://" + endpoint,
                                    "virtual_hosted_style_request=true",
                                    "proxy_url=" + s3.endpoint(),
                                    "request_payer=true"));
            assertThat(requests)
                    .map(
                            request ->
                                    request.headers().get("host")
                                            + " "
                                            + request.headers().get("x-amz-request-payer"))
                    .containsOnly(MotoServer.BUCKET + "." + host + " requester");
        }
    }

    @Test
    void publicDataIsReadWithoutASignature(@TempDir Path directory) throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory);
                S3Proxy watched = new S3Proxy(minio.endpoint())) {
            minio.makePublic();
            String path = minio.path("public.lance");
            try (DirectJob job =
                    DirectJob.of(TableLocation.of(path, minio.storageOptions()), "id BIGINT")) {
                job.ids(0, 3).commit();
            }
            TableLocation anonymous =
                    TableLocation.of(
                            path,
                            Map.of(
                                    "endpoint",
                                    watched.endpoint(),
                                    "region",
                                    "us-east-1",
                                    "skip_signature",
                                    "true"));
            try (OpenVersion open = TableLoader.of(anonymous).open(VersionChoice.LATEST)) {
                assertThat(open.queries().count("id > 0")).isEqualTo(2);
            }
            List<Request> requests = watched.takeRequests();
            assertThat(requests).map(Request::isFromLance).contains(true, false);
            assertThat(requests).map(Request::keyId).containsOnly("");
        }
    }
}

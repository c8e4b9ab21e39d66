package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.lance.LanceSink;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(MiniClusterExtension.class)
class S3ITCase {
    @AutoClose private static MinioServer minio;

    /** A row of the tables. */
    public record User(long id, float[] embedding) {}

    @BeforeAll
    static void startMinio(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
    }

    private static Map<String, String> optionsWith(Map<String, String> changes) {
        Map<String, String> options = new HashMap<>(minio.storageOptions());
        options.putAll(changes);
        return options;
    }

    private static LanceSink<User> sink(String path, Map<String, String> changes) {
        return LanceSink.builder(User.class)
                .setPath(path)
                .setVectorDimension("embedding", 2)
                .setStorageOptions(optionsWith(changes))
                .build();
    }

    private static void write(LanceSink<User> sink, long id) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.configure(new Configuration().set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
        env.setParallelism(1).enableCheckpointing(200);
        env.fromData(new User(id, new float[] {id, 0.5f})).sinkTo(sink);
        env.execute();
    }

    private static void assertRows(String path, String expected) throws Exception {
        assertThat(OutsideReader.pylance(path, minio.storageOptions()))
                .isEqualTo(Json.rows(expected));
    }

    @Test
    void dataStreamCreatesAndSqlAppendsUnderAPrefixWithASpaceAndAnAccent() throws Exception {
        String path = minio.path("my données/a=b+c{~*^|[<\"`>]}/users.lance");
        write(sink(path, Map.of()), 1);
        Jobs.sql(
                Jobs.createTable(
                        "id BIGINT NOT NULL, embedding ARRAY<FLOAT>",
                        path + "/",
                        minio.storageOptions()),
                "INSERT INTO t VALUES (2, ARRAY[3, 4])");

        assertRows(path, "[{id: 1, embedding: [1, 0.5]}, {id: 2, embedding: [3, 4]}]");
        // Lance and the connector's own client must spell the prefix alike.
        try (ObjectStore store = TableLocation.of(path, minio.storageOptions()).openStore()) {
            assertThat(store.list("data", "flink-")).hasSize(2);
        }
    }

    @Test
    void credentialsComeFromTheEnvironmentAndFromAFile(@TempDir Path directory) throws Exception {
        Path secret = Files.writeString(directory.resolve("key"), MinioServer.SECRET_KEY + "\n");
        Map<String, String> references =
                Map.of(
                        "access_key_id",
                        "${env:TEST_ACCESS_KEY}",
                        "secret_access_key",
                        "${file:" + secret + "}");
        String path = minio.path("references.lance");
        Jobs.sql(
                Jobs.createTable("id INT", path, optionsWith(references)),
                "INSERT INTO t VALUES (7)");

        assertRows(path, "[{id: 7}]");
    }

    @Test
    void aWrongPasswordIsRefusedByBuild() {
        String path = minio.path("refused.lance");
        assertThatThrownBy(() -> sink(path, Map.of("secret_access_key", "not-the-key")))
                .hasMessageContainingAll(path, "credentials")
                .satisfies(
                        failure ->
                                assertThat(ExceptionUtils.stringifyException(failure))
                                        .doesNotContain("not-the-key", MinioServer.ACCESS_KEY));
    }

    @Test
    void aMissingBucketIsRefusedByBuild() {
        assertThatThrownBy(() -> sink("s3://no-such-bucket/users.lance", Map.of()))
                .hasMessageContainingAll("s3://no-such-bucket/users.lance", "NoSuchBucket");
    }

    @Test
    void theSchemaCheckWaitsForTheClusterOnlyWhenTheStorageIsUnreachable() throws Exception {
        String path = minio.path("other-schema.lance");
        Jobs.sql(
                Jobs.createTable("id STRING", path, minio.storageOptions()),
                "INSERT INTO t VALUES ('a')");
        assertThatThrownBy(() -> sink(path, Map.of())).hasMessageContaining("'embedding'");

        LanceSink<User> unchecked;
        minio.stop();
        try {
            unchecked = sink(path, Map.of());
        } finally {
            minio.start();
        }

        assertThatThrownBy(() -> write(unchecked, 1)).hasStackTraceContaining("'embedding'");
        assertRows(path, "[{id: 'a'}]");
    }
}

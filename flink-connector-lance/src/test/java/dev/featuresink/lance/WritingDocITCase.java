package dev.featuresink.lance;

import static dev.featuresink.common.testing.Manual.snippets;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.featuresink.common.WriteMode;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Runs docs/writing.md: its SQL from the page itself, and its Java from copies in this file. */
public class WritingDocITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(1)
                            .build());

    private static final Path ROOT = Path.of(System.getProperty("project.root"));
    private static final List<Float> EMBEDDING = List.of(0.5f, 0.25f, 1f);
    private static final Map<String, Object> ADA =
            Map.of("id", 1L, "name", "ada", "embedding", EMBEDDING);

    /** The page's example class. */
    public record User(long id, String name, float[] embedding) {}

    private final StreamExecutionEnvironment env =
            StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(1);
    @TempDir Path directory;
    private String path;

    @BeforeEach
    void choosePath() {
        path = directory.resolve("users.lance").toString();
    }

    private DataStream<User> users() {
        return env.fromData(new User(1, "ada", new float[] {0.5f, 0.25f, 1}));
    }

    @Test
    void everyJavaSnippetIsInThisFile() throws IOException {
        String source =
                Files.readString(
                        ROOT.resolve(
                                "flink-connector-lance/src/test/java/dev/featuresink/lance/WritingDocITCase.java"));
        assertThat(snippets("writing.md", "java"))
                .isNotEmpty()
                .allSatisfy(snippet -> assertThat(source).containsIgnoringWhitespaces(snippet));
    }

    @Test
    void recordsAreWrittenAndThenOverwritten() throws Exception {
        DataStream<User> users = users();
        env.enableCheckpointing(60_000);
        users.sinkTo(
                        LanceSink.builder(User.class)
                                .setPath(path)
                                .setVectorDimension("embedding", 3)
                                .build())
                .uid("users-sink");
        env.execute();
        assertThat(LanceTables.rows(path)).containsExactly(ADA);
        // A checkpoint that comes before the row makes a version of its own.
        int versionsBefore = LanceTables.versions(path).size();

        users = users();
        users.sinkTo(
                LanceSink.builder(User.class)
                        .setPath(path)
                        .setWriteMode(WriteMode.OVERWRITE)
                        .build());
        env.execute();
        assertThat(LanceTables.rows(path)).containsExactly(ADA);
        assertThat(LanceTables.versions(path)).hasSizeGreaterThan(versionsBefore);
    }

    @Test
    void aGivenSchemaSetsTheOrder() throws Exception {
        DataStream<User> users = users();
        users.sinkTo(
                LanceSink.builder(User.class)
                        .setPath(path)
                        .setSchema(
                                DataTypes.ROW(
                                        DataTypes.FIELD("name", DataTypes.STRING().notNull()),
                                        DataTypes.FIELD("id", DataTypes.BIGINT()),
                                        DataTypes.FIELD(
                                                "embedding", DataTypes.ARRAY(DataTypes.FLOAT()))))
                        .setVectorDimension("embedding", 3)
                        .setFloat16("embedding")
                        .setCompression("name", "zstd")
                        .build());
        env.execute();
        assertThat(LanceTables.rows(path).get(0).keySet())
                .containsExactly("name", "id", "embedding");
    }

    @Test
    void rowsAndRowDataAreWritten() throws Exception {
        DataType schema = DataTypes.ROW(DataTypes.FIELD("id", DataTypes.BIGINT()));
        DataStream<Row> rows = env.fromData(Row.of(1L));
        DataStream<RowData> rowData = env.fromData(2L).map(id -> GenericRowData.of(id));
        rows.sinkTo(LanceSink.builder(Row.class).setPath(path).setSchema(schema).build());
        rowData.sinkTo(LanceSink.builder().setPath(path).setSchema(schema).build());
        env.execute();
        assertThat(LanceTables.rows(path))
                .containsExactlyInAnyOrder(Map.of("id", 1L), Map.of("id", 2L));
    }

    @Test
    void theSqlAppendsAndThenOverwrites() throws Exception {
        TableEnvironment sql = StreamTableEnvironment.create(env);
        List<List<Map<String, Object>>> tableAfter = new ArrayList<>();
        for (String snippet : snippets("writing.md", "sql")) {
            for (String statement : snippet.replace("/tmp/users.lance", path).split(";\\s+")) {
                sql.executeSql(statement).await();
            }
            tableAfter.add(LanceTables.rows(path));
        }
        assertThat(tableAfter).hasSize(3);
        assertThat(tableAfter.get(0)).containsExactly(ADA);
        assertThat(tableAfter.get(1).get(1))
                .containsEntry("id", 2L)
                .containsEntry("name", "bo")
                .containsEntry("embedding", null);
        assertThat(tableAfter.get(2))
                .containsExactly(Map.of("id", 3L, "name", "cy", "embedding", List.of(1f, 0f, 0f)));
    }

    @Test
    void s3IsWrittenWithASecretFromAFileAndAWrongOneIsRefusedAtOnce() throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory)) {
            Path secretFile = Files.writeString(directory.resolve("secret"), "a-wrong-password");
            Throwable refusal =
                    catchThrowable(
                            () -> writeToS3(minio.endpoint(), MinioServer.ACCESS_KEY, secretFile));
            assertThat(refusal).isInstanceOf(UncheckedIOException.class);
            assertThat(ExceptionUtils.stringifyException(refusal))
                    .doesNotContain("a-wrong-password", MinioServer.ACCESS_KEY);

            Files.writeString(secretFile, MinioServer.SECRET_KEY);
            writeToS3(minio.endpoint(), MinioServer.ACCESS_KEY, secretFile);
            env.execute();
            assertThat(LanceTables.rows(minio.path("users.lance"), minio.storageOptions()))
                    .containsExactly(ADA);
        }
    }

    private void writeToS3(String endpoint, String accessKey, Path secretFile) {
        DataStream<User> users = users();
        users.sinkTo(
                LanceSink.builder(User.class)
                        .setPath("s3://features/users.lance")
                        .setStorageOption("endpoint", endpoint)
                        .setStorageOption("region", "us-east-1")
                        .setStorageOption("access_key_id", accessKey)
                        .setStorageOption("secret_access_key", "${file:" + secretFile + "}")
                        .build());
    }
}

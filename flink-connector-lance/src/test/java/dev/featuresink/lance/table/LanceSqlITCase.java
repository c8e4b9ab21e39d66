package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.lance.Dataset;

class LanceSqlITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(3)
                            .build());

    private static final String SECRET = "c2VjcmV0LWtleQ";

    private TableEnvironment sql = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    private String path;

    @BeforeEach
    void choosePath(@TempDir Path directory) {
        path = directory.resolve("t.lance").toString();
    }

    private void create(String columns, String options) {
        sql.executeSql(
                "CREATE TABLE t %s WITH ('connector' = 'lance', 'path' = '%s' %s)"
                        .formatted(columns, path, options));
    }

    private void run(String statement) throws Exception {
        sql.executeSql(statement).await();
    }

    private List<Object> ids() throws Exception {
        return LanceTables.rows(path).stream().map(row -> row.get("id")).toList();
    }

    @ParameterizedTest
    @EnumSource(names = {"STREAMING", "BATCH"})
    void insertIntoAppendsAndInsertOverwriteReplaces(RuntimeExecutionMode mode) throws Exception {
        sql =
                TableEnvironment.create(
                        new Configuration()
                                .set(ExecutionOptions.RUNTIME_MODE, mode)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofMillis(50)));
        create("(id INT, twice AS id * 2)", ", 'sink.parallelism' = '2'");
        run("INSERT INTO t VALUES (1), (2)");
        run("INSERT INTO t VALUES (3)");
        assertThat(ids()).containsExactlyInAnyOrder(1, 2, 3);
        run("INSERT OVERWRITE t VALUES (4)");
        assertThat(LanceTables.rows(path)).containsExactly(Map.of("id", 4));
        run("INSERT INTO t /*+ OPTIONS('write.mode' = 'overwrite') */ VALUES (5)");
        assertThat(ids()).containsExactly(5);
    }

    @Test
    void sinkParallelismSetsTheNumberOfWriters() throws Exception {
        sql.getConfig().set("parallelism.default", "1");
        create("(id INT)", ", 'sink.parallelism' = '3'");
        run("INSERT INTO t VALUES (1), (2), (3), (4), (5), (6)");
        assertThat(Path.of(path, "data").toFile().list()).hasSize(3);
    }

    @Test
    void createTableAsSelectMakesTheTable() throws Exception {
        run(
                "CREATE TABLE t WITH ('connector' = 'lance', 'path' = '%s') AS SELECT 1 AS id"
                        .formatted(path));
        assertThat(ids()).containsExactly(1);
    }

    @Test
    void twoInsertsOfOneStatementSetShareATableAlsoInACompiledPlan() throws Exception {
        create("(id INT)", "");
        sql.getConfig().set("table.exec.uid.generation", "ALWAYS");
        sql.createStatementSet()
                .addInsertSql("INSERT INTO t VALUES (1)")
                .addInsertSql("INSERT INTO t VALUES (2)")
                .compilePlan()
                .execute()
                .await();
        assertThat(ids()).containsExactlyInAnyOrder(1, 2);
    }

    @Test
    void fallbackKeysAndTheFileFormatShapeTheTable() throws Exception {
        create(
                "(v ARRAY<FLOAT>, image BYTES, body STRING)",
                """
                , 'v.arrow.fixed-size-list.size' = '2', 'v.arrow.float16' = 'true', 'image.lance.encoding' = 'blob'
                , 'fields.body.compression' = 'zstd', 'write.data-storage-version' = '2.0'\
                """);
        run("INSERT INTO t VALUES (ARRAY[1.0, 2.0], x'01', 'text')");
        Schema schema = LanceTables.with(path, Map.of(), Dataset::getSchema);
        assertThat(schema.findField("v"))
                .hasToString("v: FixedSizeList(2)<item: FloatingPoint(HALF)>");
        assertThat(schema.findField("image").getMetadata())
                .containsEntry("lance-encoding:blob", "true");
        assertThat(schema.findField("body").getMetadata())
                .containsEntry("lance-encoding:compression", "zstd");
        assertThat(LanceTables.with(path, Map.of(), Dataset::getLanceFileFormatVersion))
                .isEqualTo("2.0");
    }

    @Test
    void planningRefusesASchemaThatDiffersFromTheTables() throws Exception {
        create("(id INT)", "");
        run("INSERT INTO t VALUES (1)");
        sql.executeSql("ALTER TABLE t MODIFY id STRING");
        assertThatThrownBy(() -> sql.explainSql("INSERT INTO t VALUES ('a')"))
                .isInstanceOf(ValidationException.class)
                .hasMessageContainingAll("'id'", "STRING");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    (id INT) | , 'write.mod' = 'create' | INSERT INTO t VALUES (1) | Did you mean 'write.mode'?
                    (id INT) | , 'sink.paralelism' = '2' | INSERT INTO t VALUES (1) | Did you mean 'sink.parallelism'?
                    (id INT) | , 'sink.parallelism' = '0' | INSERT INTO t VALUES (1) | 1 or more
                    (id INT) | , 'storage.acount_key' = 'c2VjcmV0LWtleQ' | INSERT INTO t VALUES (1) | Did you mean 'account_key'?
                    (id INT) | , 'fields.ids.dimension' = '2' | INSERT INTO t VALUES (1) | Did you mean 'id'?
                    (id INT) | , 'fields.id.dimension' = '2' | INSERT INTO t VALUES (1) | needs an ARRAY
                    (id INT) | , 'write.mode' = 'create' | INSERT OVERWRITE t VALUES (1) | contradicts
                    (id DOUBLE PRIMARY KEY NOT ENFORCED) | "" | INSERT INTO t VALUES (1) ON CONFLICT DO DEDUPLICATE | can't be in the primary key
                    (id INT) PARTITIONED BY (id) | "" | INSERT INTO t VALUES (1) | Remove PARTITIONED BY
                    (id INT, p INT) PARTITIONED BY (p) | "" | INSERT INTO t PARTITION (p = 1) VALUES (1) | Remove PARTITIONED BY
                    (id BIGINT) | "" | INSERT INTO t SELECT COUNT(*) FROM (VALUES (1), (2)) | doesn't support consuming update changes
                    (id INT) | , 'scan.verison' = '1' | SELECT * FROM t | Did you mean 'scan.version'?
                    """)
    void planningRefusesAMistakeAndShowsNoSecret(
            String columns, String options, String statement, String message) throws IOException {
        createOnClosedPort(columns, options);
        Throwable refusal = catchThrowable(() -> sql.explainSql(statement));
        assertThat(refusal).hasMessageContaining(message);
        assertThat(ExceptionUtils.stringifyException(refusal)).doesNotContain(SECRET);
    }

    @Test
    void explainWorksWithoutTheStorageAndShowsNoSecret() throws IOException {
        createOnClosedPort("(id INT)", "");
        assertThat(sql.explainSql("INSERT INTO t VALUES (1)", ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("Aggregator")
                .doesNotContain(SECRET);
    }

    // Flink hides the values of keys with words such as 'secret' in them, and this key has none.
    private void createOnClosedPort(String columns, String options) throws IOException {
        path = "az://box/t.lance";
        create(
                columns,
                options
                        + ", 'storage.endpoint' = 'http://127.0.0.1:%d/account', 'storage.account_name' = 'account', 'storage.account_key' = '%s==', 'storage.client_max_retries' = '0'"
                                .formatted(MinioServer.unusedPort(), SECRET));
    }
}

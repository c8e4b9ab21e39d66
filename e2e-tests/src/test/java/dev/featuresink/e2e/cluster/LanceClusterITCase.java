package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.e2e.cluster.fixture.AzuriteServer;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.Search;
import dev.featuresink.e2e.cluster.fixture.ServerProcess;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The cluster suite on Lance, with what only Lance has. */
class LanceClusterITCase extends ClusterSuite {
    private static final String LEAK_WARNING = "Lance was loaded from the job's own jar";

    LanceClusterITCase() {
        super(new LanceConnector());
    }

    @Test
    void azureSurvivesAKillAndALiteralKeyReachesNoLogOrCheckpoint() throws Exception {
        try (AzuriteServer azurite = AzuriteServer.startIn(directory.resolve("azurite"))) {
            Destination table = azurite.destination("table");
            String wrongKey =
                    Base64.getEncoder()
                            .encodeToString("wrong key".getBytes(StandardCharsets.UTF_8));
            connector.declare(cluster.sql(), "refused", table.with("account_key", wrongKey));
            Pipeline pipeline = new Pipeline(cluster, connector, files(), table);
            String refusal = cluster.sql().attempt(Pipeline.insert("refused", "feed"));
            assertThat(refusal).contains("[ERROR]", "403").doesNotContain(wrongKey);
            assertThat(cluster.sql().run("EXPLAIN " + Pipeline.INSERT))
                    .contains("features")
                    .doesNotContain(AzuriteServer.ACCOUNT_KEY);

            pipeline.submit();
            pipeline.survivesTaskManagerKill();
            pipeline.stopAndCheck();

            assertThat(pipeline.job().description()).doesNotContain(AzuriteServer.ACCOUNT_KEY);
            for (String key : List.of(AzuriteServer.ACCOUNT_KEY, wrongKey)) {
                // What was typed is in the client's history, and on its terminal.
                assertThat(Search.filesWith(key, cluster.directory()))
                        .isNotEmpty()
                        .allMatch(
                                file ->
                                        file.matches(
                                                "sql-client-\\d+/(\\.flink-sql-history|out\\.log)"));
            }
            assertThat(cluster.logs("")).noneMatch(log -> log.contains(LEAK_WARNING));
        }
    }

    @Test
    void worksFromTheJobsOwnJarAndWarnsOnceAJob() throws Exception {
        try (FlinkCluster bare = startCluster(LATEST_FLINK, List.of())) {
            for (Path bundle : connector.bundles()) {
                bare.sql().run("ADD JAR " + SqlClient.quote(bundle.toString()));
            }
            Pipeline pipeline = new Pipeline(bare, connector, files(), onS3("own-jar"));
            pipeline.submit();
            pipeline.commitMore();
            ServerProcess taskManager = bare.busyTaskManager();
            assertThat(taskManager.log()).containsOnlyOnce(LEAK_WARNING);

            // The second job loads the native libraries again, in the same process.
            pipeline.resume(pipeline.stop());
            pipeline.commitMore();
            pipeline.stopAndCheck();
            assertThat(taskManager.log().lines().filter(line -> line.contains(LEAK_WARNING)))
                    .hasSize(2)
                    .allMatch(line -> line.contains(" WARN "));
        }
    }
}

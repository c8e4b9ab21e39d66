package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.e2e.cluster.fixture.Await;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.Feed;
import dev.featuresink.e2e.cluster.fixture.FileFeed;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.Footprint;
import dev.featuresink.e2e.cluster.fixture.KafkaFeed;
import dev.featuresink.e2e.cluster.fixture.Search;
import dev.featuresink.e2e.cluster.fixture.ServerProcess;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What every sink must survive on a real cluster. A subclass names the sink. */
@Tag("cluster")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ClusterSuite {
    static final String LATEST_FLINK = "2.3.0";
    private static final String WRONG_PASSWORD = "a-wrong-password";

    final Connector connector;
    MinioServer minio;
    FlinkCluster cluster;
    @TempDir Path directory;
    private Path secretFile;
    private Path minioDirectory;

    ClusterSuite(Connector connector) {
        this.connector = connector;
    }

    @BeforeAll
    void startServers(@TempDir Path shared) throws Exception {
        minioDirectory = shared.resolve("minio");
        minio = MinioServer.startIn(minioDirectory);
        secretFile = Files.writeString(shared.resolve("secret"), MinioServer.SECRET_KEY);
        List<Path> lib = new ArrayList<>(connector.bundles());
        lib.addAll(KafkaFeed.connectorJars());
        cluster =
                FlinkCluster.startIn(
                        shared.resolve("flink"),
                        LATEST_FLINK,
                        lib,
                        Map.of("TEST_ACCESS_KEY", MinioServer.ACCESS_KEY));
    }

    @AfterEach
    void freeTheSlots() throws Exception {
        cluster.cancelJobs();
    }

    @AfterAll
    void stopServers() throws Exception {
        IOUtils.closeAll(cluster, minio);
    }

    /** A table on MinIO whose credentials are references. */
    Destination onS3(String key) {
        return Destination.on(minio, key)
                .with("access_key_id", "${env:TEST_ACCESS_KEY}")
                .with("secret_access_key", "${file:" + secretFile + "}");
    }

    Feed files() throws IOException {
        return new FileFeed(directory.resolve("feed"));
    }

    private Destination local() {
        return Destination.local(directory.resolve("table"));
    }

    @Test
    void kafkaToS3SurvivesBothKills() throws Exception {
        try (KafkaFeed kafka = KafkaFeed.startIn(directory.resolve("kafka"))) {
            survivesBothKills(new Pipeline(cluster, connector, kafka, onS3("from-kafka")));
        }
    }

    @Test
    void localTableSurvivesBothKills() throws Exception {
        survivesBothKills(new Pipeline(cluster, connector, files(), local()));
    }

    private static void survivesBothKills(Pipeline pipeline) throws Exception {
        pipeline.submit();
        pipeline.survivesTaskManagerKill();
        pipeline.survivesJobManagerKill();
        pipeline.stopAndCheck();
    }

    @Test
    void survivesAKillOnFlink22() throws Exception {
        try (FlinkCluster older = startCluster("2.2.1", connector.bundles())) {
            Pipeline pipeline = new Pipeline(older, connector, files(), onS3("from-2.2"));
            pipeline.submit();
            pipeline.survivesTaskManagerKill();
            pipeline.stopAndCheck();
        }
    }

    @Test
    void survivesAKillOnFlink120AndResumesOnTheLatest() throws Exception {
        Feed feed = files();
        // Only a compiled plan gives the operators the same ids on both versions.
        String plan = SqlClient.quote(directory.resolve("plan.json").toString());
        Path savepoint;
        try (FlinkCluster older = startCluster("1.20.3", connector.bundles())) {
            Pipeline before = new Pipeline(older, connector, feed, local());
            older.sql().run("COMPILE PLAN %s FOR %s".formatted(plan, Pipeline.INSERT));
            before.use("EXECUTE PLAN " + plan);
            before.submit();
            before.survivesTaskManagerKill();
            savepoint = before.stopAndCheck();
        }
        Pipeline after = new Pipeline(cluster, connector, feed, local());
        after.use("EXECUTE PLAN " + plan);
        after.resume(savepoint);
        after.commitMore();
        after.stopAndCheck();
    }

    FlinkCluster startCluster(String version, List<Path> lib) throws Exception {
        return FlinkCluster.startIn(
                directory.resolve("flink"),
                version,
                lib,
                Map.of("TEST_ACCESS_KEY", MinioServer.ACCESS_KEY));
    }

    @Test
    void referencedSecretsAppearNowhereEvenWhenWrong() throws Exception {
        Destination table = onS3("secrets");
        Feed feed = files();
        Pipeline pipeline = new Pipeline(cluster, connector, feed, table);
        SqlClient sql = cluster.sql();
        sql.run("EXPLAIN " + Pipeline.INSERT);
        sql.run("SHOW CREATE TABLE features");
        sql.run(
                "COMPILE PLAN %s FOR %s"
                        .formatted(
                                SqlClient.quote(cluster.directory() + "/plan.json"),
                                Pipeline.INSERT));
        pipeline.submit();
        pipeline.commitMore();

        Files.writeString(secretFile, WRONG_PASSWORD);
        try {
            assertThat(sql.attempt(Pipeline.INSERT)).contains("[ERROR]", "SignatureDoesNotMatch");
            cluster.killTaskManager();
            Await.until(
                    "the job to be refused",
                    () -> pipeline.job().exceptions().contains("SignatureDoesNotMatch"));
        } finally {
            Files.writeString(secretFile, MinioServer.SECRET_KEY);
        }
        pipeline.commitMore();
        pipeline.stopAndCheck();

        Path bucket = minioDirectory.resolve("data").resolve(MinioServer.BUCKET);
        assertThat(Search.filesWith("embedding", bucket)).isNotEmpty();
        for (String secret :
                List.of(MinioServer.ACCESS_KEY, MinioServer.SECRET_KEY, WRONG_PASSWORD)) {
            // The SQL client's answers are among the cluster's files.
            assertThat(Search.filesWith(secret, cluster.directory())).isEmpty();
            assertThat(Search.filesWith(secret, bucket)).isEmpty();
            assertThat(pipeline.job().description()).doesNotContain(secret);
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void fiftyJobsLeaveTheTaskManagerFlat() throws Exception {
        List<Destination> tables = List.of(local(), onS3("fifty"));
        for (int i = 0; i < tables.size(); i++) {
            connector.declare(cluster.sql(), "t" + i, tables.get(i));
        }
        ServerProcess taskManager = cluster.anyTaskManager();
        Footprint warm = null;
        for (int job = 0; job < 50; job++) {
            String row = "(VALUES (CAST(%d AS BIGINT))) AS v (id)".formatted(job / 2);
            cluster.sql().submit(Pipeline.insert("t" + job % 2, row)).awaitFinished();
            if (job == 9) {
                warm = Footprint.of(taskManager);
            }
        }
        Footprint last = Footprint.of(taskManager);
        System.out.printf("After 10 jobs: %s%nAfter 50 jobs: %s%n", warm, last);

        // Each margin is far below what 40 jobs would add if each leaked a thread or a library.
        assertThat(last.threads()).isLessThan(warm.threads() + 20);
        assertThat(last.openFiles()).isLessThan(warm.openFiles() + 20);
        assertThat(last.temporaryFiles()).isLessThan(warm.temporaryFiles() + 20);
        assertThat(last.temporaryMb()).isLessThan(warm.temporaryMb() + 10);
        assertThat(last.liveHeapMb()).isLessThan(warm.liveHeapMb() + 20);
        assertThat(last.residentOutsideHeapMb()).isLessThan(warm.residentOutsideHeapMb() + 80);
        for (Destination table : tables) {
            assertThat(Tally.of(connector.ids(table), 25)).isEqualTo(Tally.EXACT);
            assertThat(connector.uncommittedFiles(table)).isEmpty();
        }
    }
}

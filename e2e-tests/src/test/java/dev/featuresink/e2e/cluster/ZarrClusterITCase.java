package dev.featuresink.e2e.cluster;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.KafkaFeed;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Kafka into Zarr stores on a real cluster with both bundles, through {@code kill -9}. */
@Tag("cluster")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ZarrClusterITCase {
    private MinioServer minio;
    private FlinkCluster cluster;
    private KafkaFeed kafka;
    @TempDir Path directory;

    @BeforeAll
    void startServers(@TempDir Path shared) throws Exception {
        minio = MinioServer.startIn(shared.resolve("minio"));
        kafka = KafkaFeed.startIn(shared.resolve("kafka"));
        List<Path> lib = new ArrayList<>(ZarrConnector.TABLE.bundles());
        lib.addAll(KafkaFeed.connectorJars());
        cluster =
                FlinkCluster.startIn(
                        shared.resolve("flink"), ClusterSuite.LATEST_FLINK, lib, Map.of());
    }

    @AfterEach
    void freeTheSlots() throws Exception {
        cluster.cancelJobs();
    }

    @AfterAll
    void stopServers() throws Exception {
        IOUtils.closeAll(cluster, kafka, minio);
    }

    @ParameterizedTest
    @EnumSource
    void localStoreSurvivesBothKills(ZarrConnector layout) throws Exception {
        survivesBothKills(layout, Destination.local(directory.resolve("store")));
    }

    @ParameterizedTest
    @EnumSource
    void storeOnS3SurvivesBothKills(ZarrConnector layout) throws Exception {
        survivesBothKills(layout, Destination.on(minio, layout.name()));
    }

    /** Each job starts with the rows that earlier tests have sent. */
    private void survivesBothKills(ZarrConnector layout, Destination store) throws Exception {
        Pipeline pipeline = new Pipeline(cluster, layout, kafka, store);
        pipeline.submit();
        pipeline.survivesTaskManagerKill();
        pipeline.survivesJobManagerKill();
        pipeline.drainAndCheck();
    }
}

package dev.featuresink.common.faults;

import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.RpcServiceSharing;
import org.apache.flink.runtime.testutils.InMemoryReporter;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * A suite whose jobs run on a MiniCluster.
 *
 * @param <T> what the suite needs of the table
 */
public abstract class ClusterFaultSuite<T extends TestTable> extends FaultSuite<T> {
    protected static InMemoryReporter metrics;
    private static MiniCluster cluster;

    @TempDir private Path state;

    @BeforeAll
    static void startCluster() throws Exception {
        metrics = InMemoryReporter.createWithRetainedMetrics();
        cluster = newCluster(metrics.addToConfiguration(new Configuration()));
    }

    @AfterAll
    static void stopCluster() throws Exception {
        cluster.close();
        metrics.close();
    }

    static MiniCluster newCluster(Configuration config) throws Exception {
        config.setString("rest.bind-address", "127.0.0.1");
        config.setString("rest.bind-port", "0");
        config.setString("jobmanager.bind-host", "127.0.0.1");
        config.setString("taskmanager.bind-host", "127.0.0.1");
        MiniCluster started =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(config)
                                .setCommonBindAddress("127.0.0.1")
                                .setRpcServiceSharing(RpcServiceSharing.SHARED)
                                .setNumSlotsPerTaskManager(8)
                                .build());
        started.start();
        return started;
    }

    protected final ClusterJob job() {
        return jobOn(cluster);
    }

    final ClusterJob jobOn(MiniCluster target) {
        ClusterJob job = new ClusterJob(target, scene, state);
        open.add(job);
        return job;
    }

    /**
     * Takes a checkpoint, and waits until the table has this many rows and the committer is idle.
     */
    protected final void commit(ClusterJob job, long rows) throws Exception {
        job.checkpoint();
        job.await(() -> table.history().stream().anyMatch(version -> version.size() == rows));
        // The committer takes this barrier only once it is done with the commit.
        job.checkpoint();
    }
}

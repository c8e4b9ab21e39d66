package dev.featuresink.e2e.benchmark;

import java.time.Duration;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** This process's Flink cluster, which is started once so that no run pays for it. */
public final class Cluster {
    public static final int PARALLELISM = 2;
    public static final Duration CHECKPOINT_INTERVAL = Duration.ofSeconds(2);

    private static @Nullable MiniCluster cluster;

    private Cluster() {}

    /** The settings of every benchmark job. */
    public static StreamExecutionEnvironment environment() {
        Configuration config = new Configuration();
        config.set(RestartStrategyOptions.RESTART_STRATEGY, "none");
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        env.setParallelism(PARALLELISM);
        env.getConfig().enableObjectReuse();
        env.enableCheckpointing(CHECKPOINT_INTERVAL.toMillis(), CheckpointingMode.EXACTLY_ONCE);
        return env;
    }

    /** Plans the job now. The call runs it, from submission to its last commit. */
    public static java.util.concurrent.Callable<JobExecutionResult> plan(
            StreamExecutionEnvironment env) throws Exception {
        JobGraph job = env.getStreamGraph().getJobGraph();
        MiniCluster running = started();
        return () -> running.executeJobBlocking(job);
    }

    public static synchronized MiniCluster started() throws Exception {
        if (cluster == null) {
            cluster =
                    new MiniCluster(
                            new MiniClusterConfiguration.Builder()
                                    // Hadoop keeps the class loader of the first job that has used
                                    // it.
                                    .setConfiguration(
                                            new Configuration()
                                                    .set(
                                                            CoreOptions.CHECK_LEAKED_CLASSLOADER,
                                                            false))
                                    .withRandomPorts()
                                    .setCommonBindAddress("127.0.0.1")
                                    .setNumSlotsPerTaskManager(PARALLELISM)
                                    .build());
            cluster.start();
        }
        return cluster;
    }
}

package dev.featuresink.common.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.CommitDriver;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Refuses, before a job is submitted, the settings under which the sink can't write exactly once.
 */
final class JobChecks {
    private static final Logger LOG = LoggerFactory.getLogger(JobChecks.class);

    private JobChecks() {}

    static void check(DataStream<?> stream, SinkFormat format, WriteMode mode) {
        StreamExecutionEnvironment env = stream.getExecutionEnvironment();
        ReadableConfig config = env.getConfiguration();
        boolean unbounded =
                stream.getTransformation().getTransitivePredecessors().stream()
                        .anyMatch(JobChecks::isUnboundedSource);
        if (takesCheckpoints(env)) {
            checkCheckpoints(env.getCheckpointConfig(), config, format.path());
        } else if (unbounded) {
            LOG.warn(
                    "The job that writes {} is unbounded and has no checkpoints, so no row will"
                        + " become visible while it runs. Set 'execution.checkpointing.interval'.",
                    format.path());
        }
        if (mode == WriteMode.CREATE && !mayBeRestored(config) && format.isKnownToExist()) {
            throw new UnrecoverableException(CommitDriver.tableExists(format.path()));
        }
    }

    static boolean takesCheckpoints(StreamExecutionEnvironment env) {
        return env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                        != RuntimeExecutionMode.BATCH
                && env.getCheckpointConfig().isCheckpointingEnabled();
    }

    private static void checkCheckpoints(
            CheckpointConfig checkpoints, ReadableConfig config, String table) {
        if (checkpoints.getCheckpointingConsistencyMode() == CheckpointingMode.AT_LEAST_ONCE) {
            throw new IllegalArgumentException(
                    "The sink for %s needs exactly-once checkpoints, as at-least-once ones mix the rows of two checkpoints. Set 'execution.checkpointing.mode' to EXACTLY_ONCE."
                            .formatted(table));
        }
        if (!config.get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH)) {
            throw new IllegalArgumentException(
                    "The sink for %s needs a final checkpoint to commit the last rows. Set '%s' to true."
                            .formatted(
                                    table,
                                    CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH
                                            .key()));
        }
    }

    private static boolean isUnboundedSource(Transformation<?> step) {
        return step instanceof WithBoundedness source
                && source.getBoundedness() != Boundedness.BOUNDED;
    }

    /**
     * With high availability, a new JobManager runs the program again and then restores the job,
     * although no savepoint is configured.
     */
    private static boolean mayBeRestored(ReadableConfig config) {
        return config.getOptional(StateRecoveryOptions.SAVEPOINT_PATH).isPresent()
                || !config.get(HighAvailabilityOptions.HA_MODE).equalsIgnoreCase("NONE");
    }
}

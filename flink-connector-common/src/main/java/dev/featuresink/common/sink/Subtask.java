package dev.featuresink.common.sink;

import dev.featuresink.common.WriteMode;
import java.lang.reflect.Field;
import java.nio.file.Path;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.connector.sink2.InitContext;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where a writer or the committer runs.
 *
 * @param checkpointed whether the job takes checkpoints, and so commits more than once
 * @param overwrites whether the first rows that it writes will replace the table's
 * @param temporaryDirectory for files that don't outlive the subtask
 */
@Internal
public record Subtask(
        int index,
        int parallelism,
        int maxParallelism,
        boolean checkpointed,
        boolean overwrites,
        Path temporaryDirectory) {
    private static final Logger LOG = LoggerFactory.getLogger(Subtask.class);

    /** The only subtask of a sink that is called without Flink. */
    public static Subtask alone() {
        return new Subtask(
                0,
                1,
                KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM,
                true,
                false,
                javaTemporaryDirectory());
    }

    static Subtask of(InitContext context, CheckpointPace pace, WriteMode mode) {
        TaskInfo task = context.getTaskInfo();
        return new Subtask(
                task.getIndexOfThisSubtask(),
                task.getNumberOfParallelSubtasks(),
                task.getMaxNumberOfParallelSubtasks(),
                !pace.equals(CheckpointPace.NONE),
                mode == WriteMode.OVERWRITE && context.getRestoredCheckpointId().isEmpty(),
                temporaryDirectoryOf(context));
    }

    /**
     * One of the TaskManager's {@code io.tmp.dirs}. Flink's sink API doesn't offer them, so they
     * are taken from the runtime context behind it. A sink that wraps this one may pass a context
     * of its own.
     */
    private static Path temporaryDirectoryOf(InitContext context) {
        try {
            Field field = context.getClass().getSuperclass().getDeclaredField("runtimeContext");
            field.setAccessible(true);
            String[] all =
                    ((StreamingRuntimeContext) field.get(context))
                            .getTaskManagerRuntimeInfo()
                            .getTmpDirectories();
            return Path.of(all[context.getTaskInfo().getIndexOfThisSubtask() % all.length]);
        } catch (ReflectiveOperationException e) {
            LOG.warn(
                    "{} hides Flink's 'io.tmp.dirs', so temporary files go to java.io.tmpdir.",
                    context.getClass().getName());
            return javaTemporaryDirectory();
        }
    }

    private static Path javaTemporaryDirectory() {
        return Path.of(System.getProperty("java.io.tmpdir"));
    }
}

package dev.featuresink.common.protocol;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one checkpoint adds to the table.
 *
 * @param sinkId identifies the sink across restores; it is the token of the sink's first run
 * @param run the token of the job submission that made this committable
 * @param parent the sink's commit before this one, if any
 * @param overwrite whether it replaces the table's rows
 * @param endOfInput whether the run has no more rows
 * @param watermark the writers' watermark at the barrier, which starts again after a restore
 * @param eventTime the watermark to record with the commit, which never goes back
 * @param groups the files, in at least one group
 * @param orphans files of failed attempts, to delete once this very commit has landed
 * @param jobId for people who read the table's history; it decides nothing
 * @param checkpointId also only for the history
 */
@Internal
public record Committable(
        String sinkId,
        String run,
        CommitId id,
        @Nullable CommitId parent,
        boolean overwrite,
        boolean endOfInput,
        long watermark,
        EventTime eventTime,
        List<FileGroup> groups,
        List<String> orphans,
        String jobId,
        long checkpointId) {

    public List<PendingFile> files() {
        return groups.stream().flatMap(group -> group.files().stream()).toList();
    }

    public List<String> fileNames() {
        return files().stream().map(PendingFile::name).toList();
    }

    /** False for an empty commit, which only moves the head. */
    public boolean changesRows() {
        return overwrite || !files().isEmpty();
    }
}

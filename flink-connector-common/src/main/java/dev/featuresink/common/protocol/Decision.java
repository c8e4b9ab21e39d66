package dev.featuresink.common.protocol;

import dev.featuresink.common.OnRewind;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** What the committer does with a committable. */
@Internal
public enum Decision {
    /** The table already has this commit. */
    ALREADY_COMMITTED,
    /**
     * An earlier attempt of this job submission has committed all its rows, in other files. Nothing
     * is committed or deleted.
     */
    RUN_ALREADY_FINISHED,
    COMMIT,
    /** Commit although rows may repeat, as {@code sink.on-rewind} allows. */
    FORCE,
    /** Stop the job, because committing might double or lose rows. */
    STOP;

    public static Decision of(Committable committable, Head head, OnRewind onRewind) {
        CommitId parent = committable.parent();
        Optional<Head.Run> run = head.findRun(committable.run());
        if (head.contains(committable.id())) {
            return ALREADY_COMMITTED;
        }
        if (parent == null && run.filter(Head.Run::finished).isPresent()) {
            return RUN_ALREADY_FINISHED;
        }
        if (Objects.equals(head.last(), parent)) {
            return COMMIT;
        }
        // This job submission has committed before, yet the head is not this commit's parent. So
        // the committer has stalled, or another job has taken over. It must never force a commit.
        if (run.isPresent()) {
            return STOP;
        }
        if (parent != null && head.hasOnlyEmptyCommitsAfter(parent)) {
            return COMMIT;
        }
        return onRewind == OnRewind.CONTINUE ? FORCE : STOP;
    }
}

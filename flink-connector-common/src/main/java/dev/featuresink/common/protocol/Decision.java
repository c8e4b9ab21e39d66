package dev.featuresink.common.protocol;

import dev.featuresink.common.OnRewind;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** What the committer does with a committable. */
@Internal
public enum Decision {
    /** This very commit has landed. */
    ALREADY_COMMITTED,
    /** An earlier attempt committed all the run's rows, in other files: delete nothing. */
    RUN_ALREADY_FINISHED,
    COMMIT,
    /** Commit although rows may repeat, as {@code sink.on-rewind} allows. */
    FORCE,
    /** Rows might be doubled or lost. */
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
        // A run that has committed and is off the chain is a stalled or superseded one.
        if (run.isPresent()) {
            return STOP;
        }
        if (parent != null && head.hasOnlyEmptyCommitsAfter(parent)) {
            return COMMIT;
        }
        return onRewind == OnRewind.CONTINUE ? FORCE : STOP;
    }
}

package dev.featuresink.common.protocol;

import java.io.IOException;
import java.util.Optional;
import java.util.OptionalLong;

/** Says why a committable does not fit the table's head, and what to do about it. */
final class StopMessages {
    private static final String START_AFRESH = "start the job without its state";

    private StopMessages() {}

    static String offTheChain(Committable committable, TableView view, String table)
            throws IOException {
        Head head = view.head();
        boolean newRun = head.findRun(committable.run()).isEmpty();
        if (head.restored()) {
            return ("Table %s was restored to a version that does not match this job's state, so"
                            + " rows would be lost or doubled. %sOr resume from a savepoint that"
                            + " matches the table.")
                    .formatted(table, matchingVersion(committable, view));
        }
        if (head.last() == null) {
            return ("Table %s has no record of this job's earlier commits: it was dropped or"
                        + " recreated, or the path has changed. Point the job at the table that it"
                        + " wrote, or %s to fill this one.")
                    .formatted(table, START_AFRESH);
        }
        Optional<String> lastRun = head.runOf(head.last());
        if (newRun) {
            String cause =
                    lastRun.equals(head.runOf(committable.parent()))
                            ? "This job was restored from a savepoint or checkpoint that is older"
                                    + " than table %s"
                            : "Another job has continued table %s from the savepoint that this job"
                                    + " was restored from, or from a later one";
            return (cause
                            + ", so it would write rows twice. Resume from the newest savepoint."
                            + " %sOr set 'sink.on-rewind' to 'continue' to accept the duplicates.")
                    .formatted(table, matchingVersion(committable, view));
        }
        return lastRun.equals(Optional.of(committable.run()))
                ? ("The restored state holds pending files that table %s has moved past: the job"
                       + " that took it recovered from an earlier checkpoint and dropped them."
                       + " Resume from that job's newest savepoint or checkpoint.")
                        .formatted(table)
                : ("A second job from this job's state has taken over table %s. Only one of them"
                       + " can go on: keep the other, or resume from its newest savepoint or"
                       + " checkpoint.")
                        .formatted(table);
    }

    private static String matchingVersion(Committable committable, TableView view)
            throws IOException {
        CommitId parent = committable.parent();
        OptionalLong version = parent == null ? OptionalLong.empty() : view.versionOf(parent);
        return version.isPresent()
                ? "The job's state matches version %d: you can restore the table to it and start the job again. "
                        .formatted(version.getAsLong())
                : "The version that the job's state matches is not in the table's history. ";
    }
}

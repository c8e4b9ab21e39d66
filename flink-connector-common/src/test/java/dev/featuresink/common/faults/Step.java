package dev.featuresink.common.faults;

/** The places where a fault can strike. */
public enum Step {
    /** A writer has taken a row into an open file. */
    MID_FILE,
    /** A writer has closed its files at a barrier, and has not reported them. */
    AFTER_BARRIER,
    /** The aggregator is about to look for orphans. */
    LIST_ORPHANS,
    /** The committer is about to read the head. */
    BEFORE_COMMIT,
    /** The committer has checked everything, and its request is on its way. */
    REQUEST_IN_FLIGHT,
    /** The request has landed, and nothing records that yet. */
    BEFORE_RECEIPT,
    /** The commit is complete, and the sweep has not begun. */
    AFTER_COMMIT,
    /** The sweep has deleted one orphan. */
    MID_SWEEP
}

package dev.featuresink.common;

import org.apache.flink.annotation.PublicEvolving;

/** What a sink does with a row that it can't store, such as a vector of the wrong length. */
@PublicEvolving
public enum OnBadRow {
    /** Stops the job. */
    FAIL,

    /** Leaves the row out of the table, counts it, and keeps it in a file with the reason. */
    SKIP
}

package dev.featuresink.common;

import org.apache.flink.annotation.PublicEvolving;

/** What a sink does when it is restored from state that is older than the table. */
@PublicEvolving
public enum OnRewind {
    /** Stops the job, and leaves the table as it is. */
    FAIL,
    /** Goes on, although the rows that the job replays will be in the table twice. */
    CONTINUE
}

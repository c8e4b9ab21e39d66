package dev.featuresink.common;

import org.apache.flink.annotation.PublicEvolving;

/** What a sink does with a table that is already there. */
@PublicEvolving
public enum WriteMode {
    /** Adds rows to the table, and creates it if it is missing. */
    APPEND,
    /** Creates the table, and fails if it exists. */
    CREATE,
    /** Replaces the table's rows once, with the job's first rows or at its end, then appends. */
    OVERWRITE
}

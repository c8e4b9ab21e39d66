package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/** The figures of one version of a table. */
@Internal
public record TableStats(long version, long fragments, long smallFiles, long deletedRows) {
    public static final TableStats NO_TABLE = new TableStats(0, 0, 0, 0);
}

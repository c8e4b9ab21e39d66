package dev.featuresink.common.protocol;

import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * The metrics of one version of a table.
 *
 * @param own the metrics that only this format has, by name
 */
@Internal
public record TableStats(
        long version, long fragments, long smallFiles, long deletedRows, Map<String, Long> own) {
    public static final TableStats NO_TABLE = new TableStats(0, 0, 0, 0);

    public TableStats(long version, long fragments, long smallFiles, long deletedRows) {
        this(version, fragments, smallFiles, deletedRows, Map.of());
    }
}

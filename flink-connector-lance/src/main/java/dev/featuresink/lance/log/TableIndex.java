package dev.featuresink.lance.log;

import java.util.List;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * An index, and how much of a version it covers. Deleted rows are not counted.
 *
 * @param columns a part of a column is named like {@code address.city}
 * @param type such as {@code btree}, {@code full_text} or {@code ivf_pq}
 * @param segments the parts of the index, each of which a query reads on its own
 * @param unindexedRows the rows that a query has to read in place of the index
 * @param note why the connector's queries don't use the index, or null
 */
@PublicEvolving
public record TableIndex(
        String name,
        List<String> columns,
        String type,
        int segments,
        long indexedRows,
        long unindexedRows,
        int unindexedFragments,
        @Nullable String note) {}

package dev.featuresink.lance.dataset;

import java.io.IOException;
import java.io.Serializable;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.ipc.Query;

/** How a vector search is made. What is null is left to Lance and to the table's index. */
@Internal
public record SearchOptions(
        @Nullable Metric metric,
        int probes,
        @Nullable Integer refineFactor,
        @Nullable Integer ef,
        boolean usesIndex)
        implements Serializable {

    /** The same search, which compares every row. */
    public SearchOptions exact() {
        return new SearchOptions(metric, probes, refineFactor, ef, false);
    }

    Query query(Queries table, String column, float[] vector, int k) throws IOException {
        boolean indexed = usesIndex && table.trustsIndexOn(column);
        Query.Builder query =
                new Query.Builder().setColumn(column).setKey(vector).setK(k).setUseIndex(indexed);
        // Without the index, Lance would fall back to l2 whatever the index's metric is.
        (metric == null && !indexed
                        ? table.metricOfIndexOn(column)
                        : Optional.ofNullable(metric).map(Metric::forSdk))
                .ifPresent(query::setDistanceType);
        query.setNprobes(probes);
        // Unrefined, a quantized index gives twice the cosine distance (lancedb's report 3530).
        query.setRefineFactor(refineFactor == null ? 1 : refineFactor);
        Optional.ofNullable(ef).ifPresent(query::setEf);
        return query.build();
    }
}

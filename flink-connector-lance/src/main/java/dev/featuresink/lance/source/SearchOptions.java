package dev.featuresink.lance.source;

import java.io.Serializable;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.index.DistanceType;
import org.lance.ipc.Query;

/** How a vector search is made. What is null is left to Lance and to the table's index. */
@Internal
public record SearchOptions(
        @Nullable DistanceType metric,
        int probes,
        @Nullable Integer refineFactor,
        @Nullable Integer ef,
        boolean usesIndex)
        implements Serializable {

    Query query(String column, float[] vector, int k) {
        Query.Builder query =
                new Query.Builder().setColumn(column).setKey(vector).setK(k).setUseIndex(usesIndex);
        Optional.ofNullable(metric).ifPresent(query::setDistanceType);
        query.setNprobes(probes);
        Optional.ofNullable(refineFactor).ifPresent(query::setRefineFactor);
        Optional.ofNullable(ef).ifPresent(query::setEf);
        return query.build();
    }
}

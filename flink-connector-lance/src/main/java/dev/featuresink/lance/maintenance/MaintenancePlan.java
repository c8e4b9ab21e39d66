package dev.featuresink.lance.maintenance;

import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The maintenance that a job does.
 *
 * @param compaction null for none
 * @param fewestValues how many values a column needs before its index is built
 * @param retention null to keep every version
 */
@Internal
public record MaintenancePlan(
        TableLoader loader,
        Duration interval,
        @Nullable CompactionRules compaction,
        List<IndexSpec> indexes,
        long fewestValues,
        @Nullable Retention retention)
        implements Serializable {

    /** Refuses what can't be done with the job's columns. */
    public void check(FileLayout layout) {
        indexes.forEach(index -> index.fieldIn(layout.schema()));
    }
}

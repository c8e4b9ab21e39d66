package dev.featuresink.lance.maintenance;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.log.LanceTable;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One subtask's part of a plan. All share the compaction, and the first does the rest. */
@Internal
public final class Upkeep {
    private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);
    private static final Pattern LOST_A_RACE =
            Pattern.compile(
                    "Retryable commit conflict|Incompatible transaction|Commit conflict|Too many"
                            + " concurrent writers");

    final AtomicLong fragmentsCompacted = new AtomicLong();
    final AtomicLong indexUpdates = new AtomicLong();
    final AtomicLong versionsExpired = new AtomicLong();

    private final UpkeepPlan plan;
    private final ObjectStore store;
    private final int subtask;
    private final int subtasks;
    private final Indexer indexer;
    private final Expiry expiry;

    public Upkeep(UpkeepPlan plan, ObjectStore store, int subtask, int subtasks) {
        this.plan = plan;
        this.store = store;
        this.subtask = subtask;
        this.subtasks = subtasks;
        indexer = new Indexer(plan.location(), store);
        expiry = new Expiry(plan.location(), store);
    }

    /** It may be cut short anywhere. Once it is cancelled, it begins nothing more. */
    public void round(BooleanSupplier cancelled) throws IOException {
        if (!new LanceTable(plan.location(), store).exists()) {
            return;
        }
        if (plan.compaction() != null) {
            fragmentsCompacted.addAndGet(
                    new Compactor(plan.location(), store, plan.compaction())
                            .compactDue(subtask, subtasks, cancelled)
                            .removed());
        }
        if (subtask == 0
                && (plan.compaction() != null || !plan.indexes().isEmpty())
                && !cancelled.getAsBoolean()) {
            updateIndexes();
        }
        if (subtask == 0 && plan.retention() != null && !cancelled.getAsBoolean()) {
            versionsExpired.addAndGet(expiry.expire(plan.retention()));
        }
    }

    private void updateIndexes() throws IOException {
        try {
            indexUpdates.addAndGet(indexer.update(plan.indexes(), plan.fewestValues()).size());
        } catch (IOException e) {
            if (!LOST_A_RACE.matcher(String.valueOf(e.getMessage())).find()) {
                throw e;
            }
            LOG.info(
                    "An index met someone else's commit. The next round tries again. {}",
                    e.getMessage());
        }
    }
}

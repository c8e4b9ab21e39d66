package dev.featuresink.lance.maintenance;

import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.PurgeNote;
import dev.featuresink.lance.format.VersionChoice;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One subtask's part of a plan. All share the compaction, and the first does the rest. */
@Internal
public final class Maintenance {
    private static final Logger LOG = LoggerFactory.getLogger(Maintenance.class);

    final AtomicLong fragmentsCompacted = new AtomicLong();
    final AtomicLong indexUpdates = new AtomicLong();
    final AtomicLong versionsExpired = new AtomicLong();

    private final MaintenancePlan plan;
    private final LanceTable table;
    private final int subtask;
    private final int subtasks;
    private final Indexer indexer;
    private final Expiry expiry;

    public Maintenance(MaintenancePlan plan, LanceTable table, int subtask, int subtasks) {
        this.plan = plan;
        this.table = table;
        this.subtask = subtask;
        this.subtasks = subtasks;
        indexer = new Indexer(table);
        expiry = new Expiry(table);
    }

    public long fragmentsCompacted() {
        return fragmentsCompacted.get();
    }

    public long indexUpdates() {
        return indexUpdates.get();
    }

    public long versionsExpired() {
        return versionsExpired.get();
    }

    /** It may be cut short anywhere. Once it is cancelled, it begins nothing more. */
    public void round(BooleanSupplier cancelled) throws IOException {
        if (!table.exists()) {
            return;
        }
        if (plan.compaction() != null) {
            fragmentsCompacted.addAndGet(
                    new Compactor(table, plan.compaction())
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
        long startedAt = table.find(VersionChoice.LATEST).version();
        Optional<String> purge = PurgeNote.read(table.store());
        try {
            List<String> changed = indexer.update(plan.indexes(), plan.fewestValues());
            indexUpdates.addAndGet(changed.size());
            if (!changed.isEmpty() && !PurgeNote.read(table.store()).equals(purge)) {
                // They may have been made from a version that had the purged values.
                IndexRebuilder.of(table, changed::contains).rebuild(changed);
            }
        } catch (IOException e) {
            if (!indexer.lostARace(e, startedAt)) {
                throw e;
            }
            LOG.info(
                    "An index met someone else's commit. The next round tries again. {}",
                    e.getMessage());
        }
    }
}

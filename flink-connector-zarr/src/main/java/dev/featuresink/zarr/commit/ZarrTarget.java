package dev.featuresink.zarr.commit;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.protocol.TableStats;
import dev.featuresink.common.protocol.TableView;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.commit.LogEntry.Unsealed;
import dev.featuresink.zarr.commit.LogEntry.Writer;
import dev.featuresink.zarr.staging.Drops;
import dev.featuresink.zarr.staging.Staging;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;

/** A Zarr store as the target of the commit protocol. */
@Internal
public final class ZarrTarget implements CommitTarget {
    private static final String UNSEALED = "rowsUnsealed";
    private static final String LATE = "lateRowsDropped";
    private static final String DUPLICATE = "duplicateRowsDropped";
    private static final String OFF_GRID = "offGridRowsDropped";

    /** The names of the figures that a grid adds to the table's. */
    public static final List<String> GRID_FIGURES = List.of(UNSEALED, LATE, DUPLICATE, OFF_GRID);

    private final TableLocation location;
    private final ObjectStore store;
    private final CommitRules rules;
    private final CommitLog log;
    private final Staging staging;
    private final PlanRunner plans;
    private boolean hasCommitted;

    public ZarrTarget(TableLocation location, ObjectStore store, CommitRules rules) {
        this.location = location;
        this.store = store;
        this.rules = rules;
        this.log = new CommitLog(location, store);
        this.staging = new Staging(location, store);
        this.plans = new PlanRunner(location, store, log);
    }

    /** The time that the watermark must pass to seal the rows that a store holds back. */
    public long heldUntil() throws IOException {
        Unsealed unsealed = log.read(log.tip().version()).unsealed();
        return unsealed == null ? WriterReport.NOT_HELD : unsealed.heldUntil();
    }

    @Override
    public TableView read(String sinkId) throws IOException {
        CommitLog.Tip tip = log.tip();
        LogEntry entry = log.read(tip.version());
        return unlessOvertaken(
                entry,
                () -> {
                    if (!tip.done()) {
                        plans.resume(entry);
                    }
                    tidy(entry);
                    Contents contents = Contents.read(location, store);
                    log.requireNewest(entry.version());
                    return new View(
                            sinkId,
                            contents.exists() ? entry : LogEntry.blank(entry.version()),
                            contents);
                });
    }

    private void tidy(LogEntry finished) throws IOException {
        Unsealed unsealed = finished.unsealed();
        staging.dropDrafts(finished.version(), unsealed == null ? null : unsealed.run());
        log.prune(finished.version());
    }

    private interface Work<T> {
        T run() throws IOException;
    }

    /** What looks like damage may only be a later commit's doing. */
    private <T> T unlessOvertaken(LogEntry base, Work<T> work) throws IOException {
        try {
            return work.run();
        } catch (UnrecoverableException damage) {
            log.requireNewest(base.version());
            throw damage;
        }
    }

    @Override
    public Collection<String> listFiles(String prefix) throws IOException {
        return staging.list(prefix);
    }

    @Override
    public void deleteFiles(Collection<String> names) throws IOException {
        staging.delete(names);
    }

    @Override
    public void close() throws IOException {
        store.close();
    }

    @Override
    public String toString() {
        return location.toString();
    }

    private static TableStats statsOf(LogEntry entry, String sinkId) {
        Drops drops = entry.writer(sinkId).map(Writer::drops).orElse(Drops.NONE);
        Unsealed unsealed = entry.unsealed();
        Plan.Growth growth = entry.plan().growth();
        long full = growth == null ? 0 : growth.to() / growth.chunkLength();
        long partial = growth == null || growth.to() % growth.chunkLength() == 0 ? 0 : 1;
        return new TableStats(
                entry.version(),
                full + partial,
                partial,
                0,
                Map.of(
                        UNSEALED,
                        unsealed == null ? 0 : unsealed.run().rows(),
                        LATE,
                        drops.late(),
                        DUPLICATE,
                        drops.duplicate(),
                        OFF_GRID,
                        drops.offGrid()));
    }

    private final class View implements TableView {
        private final String sinkId;
        private final LogEntry entry;
        private final Contents contents;

        View(String sinkId, LogEntry entry, Contents contents) {
            this.sinkId = sinkId;
            this.entry = entry;
            this.contents = contents;
        }

        @Override
        public boolean exists() {
            return contents.exists();
        }

        @Override
        public Head head() {
            return entry.writer(sinkId).map(Writer::head).orElse(Head.EMPTY);
        }

        @Override
        public TableStats stats() {
            return statsOf(entry, sinkId);
        }

        /** A store keeps no versions to go back to. */
        @Override
        public OptionalLong versionOf(CommitId id) {
            return OptionalLong.empty();
        }

        @Override
        public TableStats commit(Committable committable, Head head) throws IOException {
            refuseASecondJob();
            LogEntry next = unlessOvertaken(entry, () -> prepare(committable, head));
            log.append(next);
            hasCommitted = true;
            return unlessOvertaken(
                    next,
                    () -> {
                        plans.run(next);
                        tidy(next);
                        return statsOf(next, sinkId);
                    });
        }

        private LogEntry prepare(Committable committable, Head head) throws IOException {
            Draft draft =
                    new Draft(
                            location,
                            store,
                            contents,
                            committable,
                            entry.version() + 1,
                            rules.memory());
            Unsealed held = committable.overwrite() ? null : entry.unsealed();
            if (draft.layout().grid()) {
                GridCommit grid = new GridCommit(location, staging, draft, rules);
                Unsealed rest = grid.add(committable, held);
                return entry.next(committable, head, grid.drops(), rest, draft.finish());
            }
            if (held != null && committable.changesRows()) {
                throw unsealedRowsOfAnotherJob(held);
            }
            new TableCommit(staging, draft).add(committable.files());
            return entry.next(committable, head, Drops.NONE, null, draft.finish());
        }

        /**
         * Nothing tells a job that has ended from one that is idle. But a job that commits both
         * before and after this one is running, and was here first.
         */
        private void refuseASecondJob() {
            Optional<Writer> own = entry.writer(sinkId);
            if (own.filter(Writer::displaced).isPresent()) {
                throw new UnrecoverableException(
                        "Another job has taken over store %s, with this job's unsealed rows. One job writes a store at a time: keep the other, or start this one without its state."
                                .formatted(location));
            }
            Unsealed held = entry.unsealed();
            if (held != null
                    && !held.sinkId().equals(sinkId)
                    && !(rules.takesOver() && own.isEmpty())) {
                throw unsealedRowsOfAnotherJob(held);
            }
            if (hasCommitted
                    && own.isPresent()
                    && entry.writers().stream()
                            .anyMatch(
                                    other ->
                                            other.since() < own.get().since()
                                                    && other.last() > own.get().last())) {
                throw new UnrecoverableException(
                        "Another job was writing store %s before this one, and still is. One job writes a store at a time. Nothing is lost: resume this job from its last checkpoint once the other has ended."
                                .formatted(location));
            }
        }

        private UnrecoverableException unsealedRowsOfAnotherJob(Unsealed held) {
            return new UnrecoverableException(
                    "Another job is writing store %s, or has left %d rows of unsealed time steps in it. One job writes a store at a time, so nothing was committed. Let that job go on; or, if it has ended for good, set 'grid.take-over' to 'true' to complete its steps."
                            .formatted(location, held.run().rows()));
        }
    }
}

package dev.featuresink.lance.log;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.TableStats;
import dev.featuresink.common.protocol.TableView;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Lance table as the target of the commit protocol. */
@Internal
public final class LanceTarget implements CommitTarget {
    private static final Logger LOG = LoggerFactory.getLogger(LanceTarget.class);
    private static final long MANY_SMALL_FRAGMENTS = 1000;

    private final TableLocation location;
    private final ObjectStore store;
    private final LanceTable table;
    private final DataDirectory data;
    private final Settings settings;
    private final Upserts upserts;
    private long smallFragmentsToWarnAt = MANY_SMALL_FRAGMENTS;

    /** The last commit's version if it was the latest then, until the next read; otherwise 0. */
    private long lastLanded;

    /**
     * A fragment counts as small if it is below both {@code smallRows} and {@code smallBytes}.
     *
     * @param addsColumns whether columns of pending files that the table lacks are added to it
     */
    @Internal
    public record Settings(long smallRows, long smallBytes, boolean addsColumns) {}

    public LanceTarget(
            TableLocation location, ObjectStore store, Settings settings, Upserts upserts) {
        this.location = location;
        this.store = store;
        this.table = new LanceTable(location, store);
        this.data = new DataDirectory(location, store);
        this.settings = settings;
        this.upserts = upserts;
    }

    @Override
    public TableView read(String sinkId) throws IOException {
        return new View(sinkId);
    }

    @Override
    public Collection<String> listFiles(String prefix) throws IOException {
        return data.list(prefix);
    }

    @Override
    public void deleteFiles(Collection<String> names) throws IOException {
        data.delete(names);
    }

    @Override
    public void release(Committable landed) throws IOException {
        data.delete(
                landed.files().stream().filter(KeyFiles::isOne).map(PendingFile::name).toList());
    }

    @Override
    public void close() throws IOException {
        try (store) {
            upserts.close();
        }
    }

    @Override
    public String toString() {
        return location.toString();
    }

    private TableStats statsOf(Manifest manifest) throws IOException {
        List<Manifest.FragmentInfo> fragments = manifest.fragments();
        return new TableStats(
                manifest.version(),
                fragments.size(),
                fragments.stream()
                        .filter(
                                f ->
                                        f.rows() < settings.smallRows()
                                                && f.bytes() < settings.smallBytes())
                        .count(),
                fragments.stream().mapToLong(Manifest.FragmentInfo::deletedRows).sum());
    }

    /** Warns again each time that they have doubled. */
    private void warnOfSmallFragments(long count) {
        if (count >= smallFragmentsToWarnAt) {
            LOG.warn(
                    "Table {} has {} small fragments, which slow down its commits and reads. Set"
                            + " 'maintenance.compaction.enabled', or checkpoint less often.",
                    location,
                    count);
            smallFragmentsToWarnAt = 2 * count;
        }
    }

    private void checkIntact(List<PendingFile> files) throws IOException {
        Map<String, Long> sizes = data.sizes(files.stream().map(PendingFile::name).toList());
        List<String> lost =
                files.stream()
                        .filter(file -> !Objects.equals(sizes.get(file.name()), file.bytes()))
                        .map(PendingFile::name)
                        .toList();
        if (!lost.isEmpty()) {
            throw new UnrecoverableException(
                    "%d of the %d pending files for table %s are missing or damaged, such as data/%s. A clean-up or a later recovery of the job deleted them. Nothing was committed. Put them back, or resume from a savepoint or checkpoint whose files exist."
                            .formatted(lost.size(), files.size(), location, lost.get(0)));
        }
    }

    private final class View implements TableView {
        private final String sinkId;
        private final @Nullable Snapshot latest;
        private final Markers markers;
        private final boolean markersOutlivedTheirTable;
        private final Head head;

        View(String sinkId) throws IOException {
            this.sinkId = sinkId;

            long known = lastLanded;
            lastLanded = 0;
            latest = (known > 0 ? table.latestSince(known) : table.latest()).orElse(null);
            SinkRecord record = new SinkRecord(location, store, table, latest, sinkId);
            markers = record.markers;
            markersOutlivedTheirTable = record.markersOutlivedTheirTable;
            head = record.head;
        }

        @Override
        public boolean exists() {
            return latest != null;
        }

        @Override
        public Head head() {
            return head;
        }

        @Override
        public TableStats stats() throws IOException {
            return latest == null ? TableStats.NO_TABLE : statsOf(latest.manifest());
        }

        @Override
        public OptionalLong versionOf(CommitId id) throws IOException {
            for (long version : table.versions().list().descendingSet()) {
                if (table.versions()
                        .transaction(version)
                        .flatMap(transaction -> CommitRecord.of(transaction, sinkId))
                        .filter(commit -> commit.id().equals(id))
                        .isPresent()) {
                    return OptionalLong.of(version);
                }
            }
            return OptionalLong.empty();
        }

        @Override
        public TableStats commit(Committable committable, Head next) throws IOException {
            addNewColumns(committable);
            CommitAttempt change = prepare(committable);
            if (markersOutlivedTheirTable) {
                markers.deleteAll();
            }
            CommitRecord commit =
                    new CommitRecord(
                            sinkId,
                            committable.jobId(),
                            committable.checkpointId(),
                            head.last(),
                            next);
            String intent =
                    markers.writeIntent(Marker.intent(commit, committable.fileNames(), latest));
            LanceTable.Landed landed;
            try {
                landed = change.commit(commit);
            } catch (LanceTable.RefusedException refused) {
                // Left in place, the intent would raise a doubt after the next clean-up.
                store.delete(List.of(intent));
                throw new CommitConflictException(refused);
            }
            TableStats stats = confirm(next, landed);
            data.delete(change.replacedAtOnce());
            return stats;
        }

        private void addNewColumns(Committable committable) throws IOException {
            List<Field> columns =
                    latest == null || !settings.addsColumns()
                            ? List.of()
                            : FileBinder.newColumns(committable.groups(), latest.schema());
            if (latest != null && !columns.isEmpty()) {
                table.addColumns(latest, columns);
                LOG.info("Added the columns {} to {}", columns, location);
                throw new CommitConflictException(new IOException("The table has new columns."));
            }
        }

        private CommitAttempt prepare(Committable committable) throws IOException {
            CommitAttempt change = new CommitAttempt(location, table, latest, committable);
            try {
                checkIntact(committable.files());
                if (committable.files().stream().anyMatch(KeyFiles::isOne)) {
                    change.replaceByKey(
                            upserts,
                            committable.files(),
                            new NextVersion(
                                    location, store, latest == null ? null : latest.manifest()));
                }
            } catch (IOException | UnrecoverableException e) {
                // Files may be gone because a rival has made this commit, or after a clean-up.
                if (markers.haveChanged()
                        || (e instanceof IOException
                                && latest != null
                                && table.versions().manifest(latest.version()).isEmpty())) {
                    throw Markers.movedOn();
                }
                throw e;
            }
            return change;
        }

        /**
         * Writes the receipt, at once if the version is surely live and no rival of this sink came
         * in between. Otherwise the table's history decides.
         */
        private TableStats confirm(Head next, LanceTable.Landed landed) throws IOException {
            long version = landed.version();
            if (landed.latest()
                    && (version == SinkRecord.versionOf(latest) + 1 || !markers.haveChanged())) {
                markers.writeReceipt(next, version, landed.time());
            } else if (!new View(sinkId).head.contains(requireNonNull(next.last()))) {
                throw new IOException(
                        "Version %d of %s is not in the table's live history."
                                .formatted(version, location));
            }
            markers.prune(version);
            Optional<Manifest> manifest = table.versions().manifest(version);
            TableStats stats =
                    manifest.isPresent() ? statsOf(manifest.get()) : new View(sinkId).stats();
            lastLanded = landed.latest() ? version : 0;
            warnOfSmallFragments(stats.smallFiles());
            return stats;
        }
    }
}

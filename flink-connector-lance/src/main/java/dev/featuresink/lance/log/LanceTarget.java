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
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.FragmentMetadata;

/** A Lance table as the target of the commit protocol. */
@Internal
public final class LanceTarget implements CommitTarget {
    private final TableLocation location;
    private final ObjectStore store;
    private final LanceTable table;
    private final DataDirectory data;
    private final long smallRows;
    private final long smallBytes;

/** The last commit's version if it was the latest then, until the next read; otherwise 0. */
private long lastLanded;

    /** A fragment counts as small if it is below both {@code smallRows} and {@code smallBytes}. */
    public LanceTarget(TableLocation location, ObjectStore store, long smallRows, long smallBytes) {
        this.location = location;
        this.store = store;
        this.table = new LanceTable(location, store);
        this.data = new DataDirectory(location, store);
        this.smallRows = smallRows;
        this.smallBytes = smallBytes;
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
    public void close() throws IOException {
        store.close();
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
                        .filter(f -> f.rows() < smallRows && f.bytes() < smallBytes)
                        .count(),
                fragments.stream().mapToLong(Manifest.FragmentInfo::deletedRows).sum());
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
            // In this order, every commit up to the latest version has a marker in the listing.
            long known = lastLanded;
lastLanded = 0;
latest = (known > 0 ? table.latestSince(known) : table.latest()).orElse(null);
markers = new Markers(location, store, sinkId);
            long newest = markers.newestReceipt();
            Optional<Marker> receipt = markers.receipt(newest);
            boolean ahead = newest > version(latest);
            if ((newest > 0 && receipt.isEmpty())
                    || (ahead && version(table.latest().orElse(null)) >= newest)) {
                throw Markers.movedOn();
            }
            markersOutlivedTheirTable =
                    ahead || (receipt.isPresent() && isOfAnotherTable(receipt.get()));
            head =
                    latest == null || markersOutlivedTheirTable
                            ? Head.EMPTY
                            : new HeadReplay(location, table.versions(), markers, latest, sinkId)
                                    .from(receipt.map(Marker::head).orElse(Head.EMPTY));
        }

        private static long version(@Nullable Snapshot snapshot) {
            return snapshot == null ? 0 : snapshot.version();
        }

        private boolean isOfAnotherTable(Marker receipt) throws IOException {
            Optional<Manifest> seen =
                    latest != null && latest.version() == receipt.seenVersion()
                            ? Optional.of(latest.manifest())
                            : table.versions().manifest(receipt.seenVersion());
            return seen.isPresent() && !seen.get().time().toString().equals(receipt.seenTime());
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
            FileLayout layout =
                    latest == null
                            ? FileLayout.decode(committable.groups().get(0).layout())
                            : latest.layout();
            Snapshot appendTo = committable.overwrite() ? null : latest;
            FileBinder binder =
                    new FileBinder(
                            location,
                            layout,
                            appendTo == null
                                    ? FileBinder.freshIds(layout.schema())
                                    : appendTo.manifest().fieldIds());
            List<FragmentMetadata> fragments =
                    committable.groups().stream()
                            .flatMap(group -> binder.bind(group).stream())
                            .toList();
            checkIntact(committable.files());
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
                landed =
                        appendTo == null
                                ? table.overwrite(latest, layout, fragments, commit.toProperties())
                                : table.append(appendTo, fragments, commit);
            } catch (LanceTable.RefusedException refused) {
                // Left in place, the intent would raise a doubt after the next clean-up.
                store.delete(List.of(intent));
                throw new CommitConflictException(refused);
            }
            return confirm(next, landed);
        }

        /**
         * Writes the receipt, at once if the version is surely live and no rival of this sink came
         * in between. Otherwise the table's history decides.
         */
        private TableStats confirm(Head next, LanceTable.Landed landed) throws IOException {
            long version = landed.version();
            if (landed.latest() && (version == version(latest) + 1 || !markers.haveChanged())) {
                markers.writeReceipt(next, version, landed.time());
            } else if (!new View(sinkId).head.contains(requireNonNull(next.last()))) {
                throw new IOException(
                        "Version %d of %s is not in the table's live history."
                                .formatted(version, location));
            }
            markers.prune(version);
            Optional<Manifest> manifest = table.versions().manifest(version);
TableStats stats = manifest.isPresent() ? statsOf(manifest.get()) : new View(sinkId).stats();
lastLanded = landed.latest() ? version : 0;
return stats;
        }
    }
}

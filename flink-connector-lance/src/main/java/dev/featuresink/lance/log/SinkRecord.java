package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a version of a table knows of one sink. Its head is on record once this has been made. */
final class SinkRecord {
    final Markers markers;
    final boolean markersOutlivedTheirTable;
    final Head head;

    /** With {@code latest} read first, every commit up to it has a marker in the listing. */
    SinkRecord(
            TableLocation location,
            ObjectStore store,
            LanceTable table,
            @Nullable Snapshot latest,
            String sinkId)
            throws IOException {
        markers = new Markers(location, store, sinkId);
        long newest = markers.newestReceipt();
        Optional<Marker> receipt = markers.receipt(newest);
        boolean ahead = newest > versionOf(latest);
        if ((newest > 0 && receipt.isEmpty())
                || (ahead && versionOf(table.latest().orElse(null)) >= newest)) {
            throw Markers.movedOn();
        }
        markersOutlivedTheirTable =
                ahead || (receipt.isPresent() && isOfAnotherTable(receipt.get(), table, latest));
        head =
                latest == null || markersOutlivedTheirTable
                        ? Head.EMPTY
                        : new HeadReplay(location, table.versions(), markers, latest, sinkId)
                                .from(receipt.map(Marker::head).orElse(Head.EMPTY));
    }

    static long versionOf(@Nullable Snapshot snapshot) {
        return snapshot == null ? 0 : snapshot.version();
    }

    private static boolean isOfAnotherTable(
            Marker receipt, LanceTable table, @Nullable Snapshot latest) throws IOException {
        Optional<Manifest> seen =
                latest != null && latest.version() == receipt.seenVersion()
                        ? Optional.of(latest.manifest())
                        : table.versions().manifest(receipt.seenVersion());
        return seen.isPresent() && !seen.get().time().toString().equals(receipt.seenTime());
    }
}

package dev.featuresink.lance.log;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.lance.ipc.ScanOptions;
import org.roaringbitmap.RoaringBitmap;

/** Reads which rows of a fragment are deleted. */
@Internal
public final class Deletions {
    private Deletions() {}

    /** The fragment must be one of that version's. */
    public static RoaringBitmap of(
            TableLocation location, ObjectStore store, long version, Manifest.FragmentInfo fragment)
            throws IOException {
        Manifest.FileInfo file = fragment.deletions();
        RoaringBitmap deleted = new RoaringBitmap();
        if (file == null) {
            return deleted;
        }
        if (!file.elsewhere() && file.key().endsWith(".bin")) {
            deleted.deserialize(
                    ByteBuffer.wrap(
                            store.read(file.key())
                                    .orElseThrow(
                                            () ->
                                                    new NoSuchFileException(
                                                            location.resolve(file.key())))));
            return deleted;
        }
        // The other kind is a compressed Arrow file, so Lance is asked which rows are left.
        deleted.add(0L, fragment.rows());
        ScanOptions addresses =
                new ScanOptions.Builder()
                        .fragmentIds(List.of(fragment.id()))
                        .columns(List.of())
                        .withRowAddress(true)
                        .build();
        try (OpenTable table = new OpenTable(location, version)) {
            table.forEachAddress(addresses, address -> deleted.remove((int) address));
        }
        return deleted;
    }
}

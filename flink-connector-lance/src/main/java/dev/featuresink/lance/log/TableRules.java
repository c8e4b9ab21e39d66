package dev.featuresink.lance.log;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Refuses the tables that Lance 7 opens and then misreads. Their schema and history stay readable,
 * so that they can still be described, restored and dropped.
 */
@Internal
public final class TableRules {
    private TableRules() {}

    /** Throws {@link UnrecoverableException} if a scan might not give the version's rows. */
    public static void checkReadable(TableLocation location, Manifest version) throws IOException {
        checkNoMemWal(location, version);
        Set<Integer> ids = new HashSet<>();
        for (Manifest.FragmentInfo fragment : version.fragments()) {
            if (!ids.add(fragment.id())) {
                throw new UnrecoverableException(
                        "Version %d of table %s has two fragments with the id %d, so Lance would confuse their rows. Restore an earlier version, or write the table anew."
                                .formatted(version.version(), location, fragment.id()));
            }
        }
        Set<String> formats = version.dataFileFormats();
        if (formats.size() > 1) {
            throw new UnrecoverableException(
                    "Version %d of table %s mixes data files of the formats %s, which Lance 7 misreads. Restore an earlier version, or write the table anew in one format."
                            .formatted(version.version(), location, formats));
        }
    }

    /**
     * A MemWAL holds the newest rows outside the fragments. A writer can add to it without making a
     * version, so the manifest can't tell that it is empty.
     */
    static void checkNoMemWal(TableLocation location, Manifest version) {
        try {
            if (version.indexSegments().stream()
                    .anyMatch(index -> index.name().equals("__lance_mem_wal"))) {
                throw new UnrecoverableException(
                        "Table %s has a MemWAL, Lance's write-ahead log, whose rows this connector can neither read nor replace. Copy the rows into a table without one, with the library that writes them."
                                .formatted(location));
            }
        } catch (IOException e) {
            throw new UnrecoverableException(
                    "Version %d of table %s has a damaged list of indexes. Restore an earlier version."
                            .formatted(version.version(), location),
                    e);
        }
    }
}

package dev.featuresink.lance.upsert;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.Closeable;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Works out which of a table's rows a checkpoint's changes replace. */
@Internal
public final class KeyResolver implements Closeable {
    private final LanceTable table;
    private final int setBytes;
    private final long seed = ThreadLocalRandom.current().nextLong();
    private final KeyIndex index;

    /**
     * The index learns of this commit at the start of the next, so a job's last commit costs no
     * index update.
     */
    private @Nullable OwnCommit lastCommit;

    public KeyResolver(LanceTable table) {
        this(table, SortedKeysBuilder.MOST_BYTES);
    }

    KeyResolver(LanceTable table, int setBytes) {
        this.table = table;
        this.setBytes = setBytes;
        this.index = new KeyIndex(table, seed, setBytes);
    }

    /**
     * Reads a checkpoint's key files. The caller hands the result to {@link #release} in the end.
     */
    public PendingKeys read(List<PendingFile> files) throws IOException {
        return PendingKeys.read(table, files, seed, setBytes);
    }

    /**
     * For each of a version's fragments that loses rows, all its rows that are dead once the
     * changes are made.
     */
    public Map<FragmentInfo, RoaringBitmap> deadIn(Manifest base, PendingKeys changes)
            throws IOException {
        IdentityHashMap<FragmentInfo, RoaringBitmap> dead = new IdentityHashMap<>();
        if (!changes.columns().isEmpty()) {
            try {
                if (lastCommit != null) {
                    index.moveTo(lastCommit);
                }
            } finally {
                forgetLastCommit();
            }
            index.moveTo(base, changes.columns());
            changes.sets().forEach(set -> index.find(set, dead));
        }
        return dead;
    }

    /**
     * Notes the version that some changes have made, so that its keys and deletions need not be
     * read back.
     */
    public void landed(Manifest version, PendingKeys changes, Map<FragmentInfo, RoaringBitmap> dead)
            throws IOException {
        if (!changes.columns().isEmpty()) {
            forgetLastCommit();
            lastCommit = new OwnCommit(version, changes, dead);
        }
    }

    /** Frees the changes, unless they are still needed as those of the last commit. */
    public void release(PendingKeys changes) throws IOException {
        if (lastCommit == null || !lastCommit.changes().equals(changes)) {
            changes.close();
        }
    }

    private void forgetLastCommit() throws IOException {
        OwnCommit last = lastCommit;
        lastCommit = null;
        if (last != null) {
            last.changes().close();
        }
    }

    @Override
    public void close() throws IOException {
        try (index) {
            forgetLastCommit();
        }
    }
}

package dev.featuresink.lance.log;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.CommitBuilder;
import org.lance.FragmentMetadata;
import org.lance.Transaction;
import org.lance.fragment.DeletionFile;
import org.lance.fragment.DeletionFileType;
import org.lance.operation.Update;
import org.roaringbitmap.RoaringBitmap;

/**
 * Removes and adds rows as the very next version of a table, or not at all.
 *
 * <p>Lance would rebase an update over other people's appends, which may hold the same keys, and
 * would then choose the new fragments' ids, which are in the names of their deletion files. So
 * Lance commits to a temporary copy of the base manifest, and what it writes there is put into the
 * table if that version is still free, as Lance itself would put it.
 */
@Internal
public final class NextVersion {
    private static final String HINT = Directory.VERSIONS.key("latest_version_hint.json");

    private final TableLocation location;
    private final ObjectStore store;
    private final @Nullable Manifest base;
    private final List<Long> removed = new ArrayList<>();
    private final Map<Integer, DeletionFile> updated = new TreeMap<>();
    private final List<FragmentMetadata> added = new ArrayList<>();
    private final List<String> written = new ArrayList<>();
    private int nextId;

    /** Without a base it only numbers fragments and writes their deletions, for a new table. */
    public NextVersion(TableLocation location, ObjectStore store, @Nullable Manifest base)
            throws IOException {
        this.location = location;
        this.store = store;
        this.base = base;
        this.nextId = base == null ? 1 : base.nextFragmentId();
    }

    public void remove(Manifest.FragmentInfo fragment) {
        removed.add((long) fragment.id());
    }

    /** {@code dead} includes the rows that were deleted before. */
    void delete(Manifest.FragmentInfo fragment, RoaringBitmap dead) throws IOException {
        if (dead.getLongCardinality() == fragment.rows()) {
            remove(fragment);
        } else {
            updated.put(fragment.id(), write(fragment.id(), dead));
        }
    }

    /** Returns false, and leaves the fragment out, if all its rows are dead. */
    public boolean add(FragmentMetadata fragment, RoaringBitmap dead) throws IOException {
        if (dead.getLongCardinality() == fragment.getPhysicalRows()) {
            return false;
        }
        int id = nextId++;
        added.add(with(fragment, id, dead.isEmpty() ? null : write(id, dead)));
        return true;
    }

    List<FragmentMetadata> added() {
        return added;
    }

    private static FragmentMetadata with(
            FragmentMetadata fragment, int id, @Nullable DeletionFile deletions) {
        return new FragmentMetadata(
                id,
                fragment.getFiles(),
                fragment.getPhysicalRows(),
                deletions,
                fragment.getRowIdMeta(),
                fragment.getCreatedAtVersionMeta(),
                fragment.getLastUpdatedAtVersionMeta());
    }

    private DeletionFile write(int fragment, RoaringBitmap dead) throws IOException {
        // As Lance writes them: older readers know no runs.
        RoaringBitmap plain = dead.clone();
        plain.removeRunCompression();
        ByteBuffer content = ByteBuffer.allocate(plain.serializedSizeInBytes());
        plain.serialize(content);
        long readVersion = base == null ? 0 : base.version();
        long id = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
        String key =
                Directory.DELETIONS.key(Manifest.deletionFileName(fragment, readVersion, id, true));
        stage(key, content.array());
        return new DeletionFile(
                id, readVersion, dead.getLongCardinality(), DeletionFileType.BITMAP, null);
    }

    private void stage(String key, byte[] content) throws IOException {
        written.add(key);
        store.stage(key, content);
    }

    /** Deletes its files. It must certainly not have been published. */
    void discard() throws IOException {
        store.delete(written);
    }

    /**
     * Publishes a change that only moves rows, or returns false if the table has moved on. Should
     * it land in a number that a clean-up has freed, no reader sees it, and no row is missed.
     */
    public boolean publishCompaction() throws IOException {
        try {
            publish(List.of(), TransactionInfo.COMPACTS);
            return true;
        } catch (LanceTable.RefusedException taken) {
            discard();
            return false;
        }
    }

    /** {@code fences} are ids of fragments that don't exist, as in {@link LanceTable#append}. */
    LanceTable.Landed publish(List<Long> fences, Map<String, String> properties)
            throws IOException {
        Manifest from = requireNonNull(base);
        List<String> keys = Versions.keysOf(from.version());
        int naming = store.sizes(keys.subList(0, 1)).isEmpty() ? 1 : 0;
        String key = Versions.keysOf(from.version() + 1).get(naming);
        Path directory = Files.createTempDirectory("lance-commit");
        TableLocation copy = TableLocation.of(directory.toString(), Map.of());
        try (ObjectStore copied = copy.openStore()) {
            try {
                copied.stage(keys.get(naming), from.content());
                commitTo(copy, from.version(), fences, properties);
                Manifest next = new Manifest(copied.read(key).orElseThrow());
                String transaction = next.transactionFile().orElse(null);
                if (transaction != null) {
                    stage(transaction, copied.read(transaction).orElseThrow());
                }
                put(keys.get(naming), from, key, next);
                // Lance would take a stale hint for the latest version, if a tag keeps that one.
                Optional<byte[]> hint = copied.read(HINT);
                if (hint.isPresent() && store.read(HINT).isPresent()) {
                    store.put(HINT, hint.get());
                }
                boolean latest =
                        new LanceTable(location, store)
                                .latest()
                                .filter(now -> now.version() == next.version())
                                .isPresent();
                return new LanceTable.Landed(next.version(), next.time(), latest);
            } finally {
                copied.deleteTree("");
            }
        }
    }

    private void commitTo(
            TableLocation copy, long version, List<Long> fences, Map<String, String> properties)
            throws IOException {
        try (OpenTable table = new OpenTable(copy, version)) {
            table.change(
                    "prepare a commit to " + location + " in",
                    dataset -> {
                        List<FragmentMetadata> changed = new ArrayList<>();
                        updated.forEach(
                                (id, deletions) ->
                                        changed.add(
                                                with(
                                                        dataset.getFragment(id).metadata(),
                                                        id,
                                                        deletions)));
                        Update update =
                                Update.builder()
                                        .removedFragmentIds(
                                                Stream.concat(removed.stream(), fences.stream())
                                                        .toList())
                                        .updatedFragments(changed)
                                        .newFragments(added)
                                        .build();
                        try (Transaction transaction =
                                new Transaction.Builder()
                                        .readVersion(version)
                                        .operation(update)
                                        .transactionProperties(properties)
                                        .build()) {
                            new CommitBuilder(dataset)
                                    .skipAutoCleanup(true)
                                    .execute(transaction)
                                    .close();
                        }
                    });
        }
    }

    private void put(String baseKey, Manifest from, String key, Manifest next) throws IOException {
        IOException moved =
                new IOException(
                        "Table %s is no longer at version %d.".formatted(location, from.version()));
        if (store.read(baseKey).filter(now -> Arrays.equals(now, from.content())).isEmpty()) {
            throw new LanceTable.RefusedException(moved);
        }
        if (!store.putIfAbsent(key, next.content())) {
            // A client that repeats a request after a lost reply meets its own file.
            byte[] there = store.read(key).orElseThrow(() -> new CommitConflictException(moved));
            if (!Arrays.equals(there, next.content())) {
                throw new LanceTable.RefusedException(moved);
            }
        }
    }
}

package dev.featuresink.lance.upsert;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.DeletedRows;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The address of each of a table's keys. It is only a cache: before each use it is brought in line
 * with the version that is changed, by reading the keys of the fragments that it hasn't seen.
 */
final class KeyIndex implements Closeable {
    private static final int MOST_SMALL_SETS = 8;
    private static final long BATCH_ROWS = 8192;

    private final LanceTable table;
    private final long seed;
    private final int setBytes;
    private final List<SortedKeys> sets = new ArrayList<>();
    private final Map<Integer, Indexed> fragments = new HashMap<>();

    /** The sets may still hold keys of these fragments. */
    private final RoaringBitmap everIndexed = new RoaringBitmap();

    private List<Object> columns = List.of();

    private record Indexed(FragmentInfo fragment, RoaringBitmap deleted) {}

    KeyIndex(LanceTable table, long seed, int setBytes) {
        this.table = table;
        this.seed = seed;
        this.setBytes = setBytes;
    }

    void moveTo(Manifest version, List<Field> key) throws IOException {
        moveTo(version, key, null);
    }

    /**
     * Reads nothing if the index is at the commit's base, or if the commit has replaced all rows.
     */
    void moveTo(OwnCommit commit) throws IOException {
        moveTo(commit.version(), commit.changes().columns(), commit);
    }

    private void moveTo(Manifest version, List<Field> key, @Nullable OwnCommit own)
            throws IOException {
        List<String> names = key.stream().map(Field::getName).toList();
        List<Object> signature =
                List.of(
                        key,
                        version.fields().stream()
                                .filter(field -> field.parent() < 0 && names.contains(field.name()))
                                .toList());
        boolean done = false;
        try {
            Map<Integer, RoaringBitmap> deletions = own == null ? new HashMap<>() : own.deletions();
            if (!signature.equals(columns) || !follow(version, deletions)) {
                close();
                columns = signature;
            }
            Set<Integer> unseen = addNewFragments(version, deletions);
            if (own != null) {
                addKeys(own, unseen);
            }
            readKeys(version, key, List.copyOf(unseen));
            mergeSets();
            done = true;
        } finally {
            if (!done) {
                close();
            }
        }
    }

    /** Takes in deletions and removals. Returns false if rows have changed or come back. */
    private boolean follow(Manifest version, Map<Integer, RoaringBitmap> deletions)
            throws IOException {
        readDeletions(
                version,
                deletions,
                now ->
                        Optional.ofNullable(fragments.get(now.id()))
                                .filter(known -> known.fragment().equals(now))
                                .isEmpty());
        Map<Integer, Indexed> before = new HashMap<>(fragments);
        fragments.clear();
        for (FragmentInfo now : version.fragments()) {
            Indexed known = before.get(now.id());
            if (known == null) {
                if (everIndexed.contains(now.id())) {
                    return false;
                }
            } else if (known.fragment().equals(now)) {
                fragments.put(now.id(), known);
            } else {
                RoaringBitmap deleted = requireNonNull(deletions.get(now.id()));
                if (!known.fragment().data().equals(now.data())
                        || !deleted.contains(known.deleted())) {
                    return false;
                }
                fragments.put(now.id(), new Indexed(now, deleted));
            }
        }
        return true;
    }

    /** Adds those of the wanted fragments' deleted rows that are not known yet. */
    private void readDeletions(
            Manifest version, Map<Integer, RoaringBitmap> deletions, Predicate<FragmentInfo> wanted)
            throws IOException {
        deletions.putAll(
                DeletedRows.of(
                        table,
                        version,
                        version.fragments().stream()
                                .filter(wanted)
                                .filter(fragment -> !deletions.containsKey(fragment.id()))
                                .toList()));
    }

    /** Returns their ids. Their keys are yet to be added. */
    private Set<Integer> addNewFragments(Manifest version, Map<Integer, RoaringBitmap> deletions)
            throws IOException {
        readDeletions(version, deletions, fragment -> !fragments.containsKey(fragment.id()));
        Set<Integer> unseen = new LinkedHashSet<>();
        for (FragmentInfo fragment : version.fragments()) {
            if (!fragments.containsKey(fragment.id())) {
                fragments.put(
                        fragment.id(),
                        new Indexed(fragment, requireNonNull(deletions.get(fragment.id()))));
                everIndexed.add(fragment.id());
                unseen.add(fragment.id());
            }
        }
        return unseen;
    }

    /** Adds the keys of the commit's own fragments, which it takes out of {@code unseen}. */
    private void addKeys(OwnCommit own, Set<Integer> unseen) throws IOException {
        int[] ids =
                Arrays.stream(own.fragmentsOfFiles())
                        .map(id -> unseen.remove(id) ? id : -1)
                        .toArray();
        SortedKeysBuilder builder = newBuilder();
        own.changes().forEachLiveRow(ids, builder::add);
        builder.flush();
    }

    private void readKeys(Manifest version, List<Field> key, List<Integer> unseen)
            throws IOException {
        if (unseen.isEmpty()) {
            return;
        }
        ScanRequest keys =
                new ScanRequest()
                        .fragments(unseen)
                        .columns(key.stream().map(Field::getName).toList())
                        .withRowAddresses()
                        .batchRows(BATCH_ROWS);
        SortedKeysBuilder builder = newBuilder();
        Key value = new Key();
        try (OpenVersion open = table.open(version);
                OpenVersion.Batches batches = open.scan(keys)) {
            for (VectorSchemaRoot batch = batches.next(); batch != null; batch = batches.next()) {
                FieldVector[] parts =
                        batch.getFieldVectors().subList(0, key.size()).toArray(FieldVector[]::new);
                checkTypes(key, parts);
                UInt8Vector addresses = (UInt8Vector) batch.getVector(key.size());
                for (int row = 0; row < batch.getRowCount(); row++) {
                    // Someone else's row without a key is never replaced.
                    if (value.read(parts, row)) {
                        builder.add(value, addresses.get(row));
                    }
                }
            }
        }
        builder.flush();
    }

    private void checkTypes(List<Field> key, FieldVector[] stored) {
        for (int i = 0; i < stored.length; i++) {
            if (!stored[i].getField().getType().equals(key.get(i).getType())) {
                throw new UnrecoverableException(
                        "Table %s changed while files were pending: the key's column '%s' is now %s, not %s. Nothing was committed. Restore the table to its version before the change, and start the job again from its newest checkpoint."
                                .formatted(
                                        table,
                                        key.get(i).getName(),
                                        stored[i].getField().getType(),
                                        key.get(i).getType()));
            }
        }
    }

    private SortedKeysBuilder newBuilder() {
        return new SortedKeysBuilder(seed, setBytes, set -> sets.add(set.spilled()));
    }

    /** Merges the small sets when they are many, and all sets when half of their rows are dead. */
    private void mergeSets() throws IOException {
        long live =
                fragments.values().stream().mapToLong(known -> known.fragment().liveRows()).sum();
        boolean stale = sets.stream().mapToLong(SortedKeys::size).sum() > 2 * live + BATCH_ROWS;
        List<SortedKeys> chosen =
                sets.stream().filter(set -> stale || set.bytes() < setBytes / 4).toList();
        if (stale || chosen.size() > MOST_SMALL_SETS) {
            SortedKeysBuilder builder = newBuilder();
            for (SortedKeys set : chosen) {
                set.forEach(
                        (key, address) -> {
                            if (isLive(address)) {
                                builder.add(key, address);
                            }
                        });
                sets.remove(set);
                set.close();
            }
            builder.flush();
        }
    }

    private boolean isLive(long address) {
        Indexed known = fragments.get((int) (address >>> 32));
        return known != null && !known.deleted().contains((int) address);
    }

    /**
     * Adds the rows with one of these keys to {@code dead}, which starts with a fragment's deleted
     * rows.
     */
    void find(SortedKeys keys, Map<FragmentInfo, RoaringBitmap> dead) {
        for (SortedKeys set : sets) {
            set.forEachIn(
                    keys,
                    address -> {
                        if (isLive(address)) {
                            Indexed known = requireNonNull(fragments.get((int) (address >>> 32)));
                            dead.computeIfAbsent(
                                            known.fragment(), fragment -> known.deleted().clone())
                                    .add((int) address);
                        }
                    });
        }
    }

    /** Forgets everything. It can be used again. */
    @Override
    public void close() throws IOException {
        List<SortedKeys> old = List.copyOf(sets);
        sets.clear();
        fragments.clear();
        everIndexed.clear();
        columns = List.of();
        for (SortedKeys set : old) {
            set.close();
        }
    }
}

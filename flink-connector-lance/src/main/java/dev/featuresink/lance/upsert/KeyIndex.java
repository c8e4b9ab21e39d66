package dev.featuresink.lance.upsert;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Deletions;
import dev.featuresink.lance.log.Manifest;
import dev.featuresink.lance.log.Manifest.FragmentInfo;
import dev.featuresink.lance.log.OpenTable;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.lance.ipc.ScanOptions;
import org.roaringbitmap.RoaringBitmap;

/**
 * The address of each of a table's keys. It is only a cache: before each use it is brought in line
 * with the version that is changed, by reading the keys of the fragments that it hasn't seen.
 */
final class KeyIndex implements Closeable {
    private static final int MOST_SMALL_RUNS = 8;
    private static final long BATCH_ROWS = 8192;

    private final TableLocation location;
    private final long seed;
    private final int runBytes;
    private final List<KeyRun> runs = new ArrayList<>();
    private final Map<Integer, Indexed> fragments = new HashMap<>();

    /** The runs may still hold keys of these fragments. */
    private final RoaringBitmap everIndexed = new RoaringBitmap();

    private List<Object> columns = List.of();

    private record Indexed(FragmentInfo fragment, RoaringBitmap deleted) {}

    KeyIndex(TableLocation location, long seed, int runBytes) {
        this.location = location;
        this.seed = seed;
        this.runBytes = runBytes;
    }

    void moveTo(Manifest version, List<Field> key) throws IOException {
        List<String> names = key.stream().map(Field::getName).toList();
        List<Object> signature =
                List.of(
                        key,
                        version.fieldIds().stream()
                                .filter(field -> field.parent() < 0 && names.contains(field.name()))
                                .toList());
        boolean done = false;
        try (ObjectStore store = location.openStore()) {
            if (!signature.equals(columns) || !follow(version, store)) {
                close();
                columns = signature;
            }
            addNewFragments(version, key, store);
            mergeRuns();
            done = true;
        } finally {
            if (!done) {
                close();
            }
        }
    }

    /** Takes in deletions and removals. Returns false if rows have changed or come back. */
    private boolean follow(Manifest version, ObjectStore store) throws IOException {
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
                RoaringBitmap deleted = Deletions.of(location, store, version.version(), now);
                if (!known.fragment().data().equals(now.data())
                        || !deleted.contains(known.deleted())) {
                    return false;
                }
                fragments.put(now.id(), new Indexed(now, deleted));
            }
        }
        return true;
    }

    private void addNewFragments(Manifest version, List<Field> key, ObjectStore store)
            throws IOException {
        List<Integer> unseen = new ArrayList<>();
        for (FragmentInfo fragment : version.fragments()) {
            if (!fragments.containsKey(fragment.id())) {
                fragments.put(
                        fragment.id(),
                        new Indexed(
                                fragment,
                                Deletions.of(location, store, version.version(), fragment)));
                everIndexed.add(fragment.id());
                unseen.add(fragment.id());
            }
        }
        if (unseen.isEmpty()) {
            return;
        }
        ScanOptions options =
                new ScanOptions.Builder()
                        .fragmentIds(unseen)
                        .columns(
                                key.stream()
                                        .map(field -> OpenTable.quote(field.getName()))
                                        .toList())
                        .withRowAddress(true)
                        .batchSize(BATCH_ROWS)
                        .build();
        RunBuilder builder = newBuilder();
        Key value = new Key();
        try (OpenTable table = new OpenTable(location, version);
                OpenTable.Batches batches = table.scan(options)) {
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
                                        location,
                                        key.get(i).getName(),
                                        stored[i].getField().getType(),
                                        key.get(i).getType()));
            }
        }
    }

    private RunBuilder newBuilder() {
        return new RunBuilder(seed, runBytes, run -> runs.add(run.spilled()));
    }

    /** Merges the small runs when they are many, and all runs when half of their rows are dead. */
    private void mergeRuns() throws IOException {
        long live =
                fragments.values().stream().mapToLong(known -> known.fragment().liveRows()).sum();
        boolean stale = runs.stream().mapToLong(KeyRun::size).sum() > 2 * live + BATCH_ROWS;
        List<KeyRun> chosen =
                runs.stream().filter(run -> stale || run.bytes() < runBytes / 4).toList();
        if (stale || chosen.size() > MOST_SMALL_RUNS) {
            RunBuilder builder = newBuilder();
            for (KeyRun run : chosen) {
                run.forEach(
                        (key, address) -> {
                            if (isLive(address)) {
                                builder.add(key, address);
                            }
                        });
                runs.remove(run);
                run.close();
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
    void find(KeyRun keys, Map<FragmentInfo, RoaringBitmap> dead) {
        for (KeyRun run : runs) {
            run.forEachIn(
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
        List<KeyRun> old = List.copyOf(runs);
        runs.clear();
        fragments.clear();
        everIndexed.clear();
        columns = List.of();
        for (KeyRun run : old) {
            run.close();
        }
    }
}

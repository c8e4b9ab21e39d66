package dev.featuresink.lance.upsert;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.dataset.FetchedFiles;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.KeyFiles;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * The keys of one checkpoint's changes, in sets of a bounded size. A key's change kills the rows of
 * all its earlier changes.
 *
 * <p>Each key has a number: the place of its row's data file in {@code dataFiles}, and then the
 * row's position.
 */
@Internal
public final class PendingKeys implements Closeable {
    /** The number of a change that has no row. */
    private static final long DELETE = -1;

    private final LanceTable table;
    private final List<PendingFile> dataFiles = new ArrayList<>();
    private final List<SortedKeys> sets = new ArrayList<>();
    private final Map<String, RoaringBitmap> dead = new HashMap<>();
    private final SortedKeysBuilder builder;
    private final Key key = new Key();
    private List<Field> columns = List.of();
    private int file;
    private long row;

    private PendingKeys(LanceTable table, long seed, int setBytes) {
        this.table = table;
        builder = new SortedKeysBuilder(seed, setBytes, this::apply);
    }

    /** Each writer's files must be in order. */
    static PendingKeys read(LanceTable table, List<PendingFile> files, long seed, int setBytes)
            throws IOException {
        Map<String, List<PendingFile>> byWriter =
                files.stream()
                        .collect(
                                Collectors.groupingBy(
                                        file -> FileOrigin.of(file.name()).orElseThrow().writer(),
                                        LinkedHashMap::new,
                                        Collectors.toList()));
        PendingKeys keys = new PendingKeys(table, seed, setBytes);
        try (FetchedFiles fetched =
                FetchedFiles.of(table, files.stream().filter(KeyFiles::isOne).toList())) {
            for (List<PendingFile> own : byWriter.values()) {
                keys.addWriter(own, fetched);
            }
            keys.builder.flush();
            return keys;
        } catch (IOException | RuntimeException e) {
            keys.close();
            throw e;
        }
    }

    private void addWriter(List<PendingFile> own, FetchedFiles fetched) throws IOException {
        own.stream().filter(pending -> !KeyFiles.isOne(pending)).forEach(dataFiles::add);
        for (PendingFile pending : own) {
            if (KeyFiles.isOne(pending)) {
                fetched.read(pending, this::add);
            }
        }
        if (file != dataFiles.size()) {
            throw mismatch();
        }
    }

    private void add(VectorSchemaRoot batch) throws IOException {
        int parts = batch.getFieldVectors().size() - 1;
        if (columns.isEmpty()) {
            columns = List.copyOf(batch.getSchema().getFields().subList(0, parts));
        }
        FieldVector[] vectors =
                batch.getFieldVectors().subList(0, parts).toArray(FieldVector[]::new);
        BitVector deletes = (BitVector) batch.getVector(parts);
        for (int i = 0; i < batch.getRowCount(); i++) {
            if (!key.read(vectors, i)) {
                throw mismatch();
            }
            builder.add(key, deletes.get(i) == 1 ? DELETE : nextRow());
        }
    }

    private long nextRow() {
        if (file == dataFiles.size()) {
            throw mismatch();
        }
        long number = (long) file << 32 | row;
        if (++row == dataFiles.get(file).rows()) {
            file++;
            row = 0;
        }
        return number;
    }

    private UnrecoverableException mismatch() {
        return new UnrecoverableException(
                "The pending keys for table %s don't match the pending rows, so a file is damaged. Nothing was committed. Resume from an earlier checkpoint."
                        .formatted(table));
    }

    private void apply(SortedKeys changes) throws IOException {
        changes.forEachRepeated(this::kill);
        sets.forEach(earlier -> earlier.forEachIn(changes, this::kill));
        sets.add(changes.spilled());
    }

    private void kill(long number) {
        if (number != DELETE) {
            dead.computeIfAbsent(
                            dataFiles.get((int) (number >>> 32)).name(),
                            name -> new RoaringBitmap())
                    .add((int) number);
        }
    }

    /** For each pending data file that has any, the rows that a later change replaces. */
    public Map<String, RoaringBitmap> deadRows() {
        return dead;
    }

    /** The key's columns, or none if there is no change. */
    List<Field> columns() {
        return columns;
    }

    List<SortedKeys> sets() {
        return sets;
    }

    /** The names of the data files. */
    List<String> files() {
        return dataFiles.stream().map(PendingFile::name).toList();
    }

    /**
     * Visits the key and the address of each row that lives on.
     *
     * @param fragments the id that each of the {@link #files} has got, or a negative number to
     *     leave it out
     */
    void forEachLiveRow(int[] fragments, SortedKeys.Visitor visitor) throws IOException {
        List<RoaringBitmap> deadByFile =
                files().stream().map(name -> dead.getOrDefault(name, new RoaringBitmap())).toList();
        for (SortedKeys set : sets) {
            set.forEach(
                    (each, number) -> {
                        int place = (int) (number >>> 32);
                        if (number != DELETE
                                && fragments[place] >= 0
                                && !deadByFile.get(place).contains((int) number)) {
                            visitor.visit(
                                    each, (long) fragments[place] << 32 | (number & 0xFFFFFFFFL));
                        }
                    });
        }
    }

    @Override
    public void close() throws IOException {
        for (SortedKeys set : sets) {
            set.close();
        }
    }
}

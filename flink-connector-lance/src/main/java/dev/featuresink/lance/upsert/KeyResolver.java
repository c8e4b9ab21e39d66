package dev.featuresink.lance.upsert;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.dataset.DataFileReader;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.format.Manifest;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * Works out which rows a checkpoint's changes replace. It reads the changes in order, in sets of a
 * bounded size. A key's change kills the key's row in the table, and the rows of all its earlier
 * changes.
 */
@Internal
public final class KeyResolver implements Closeable {
    private static final int BATCH_ROWS = 8192;

    /** The number of a change that has no row. */
    private static final long DELETE = -1;

    private final LanceTable table;
    private final int setBytes;
    private final long seed = ThreadLocalRandom.current().nextLong();
    private final KeyIndex index;

    /**
     * The positions of the rows that are dead once the changes are made.
     *
     * @param stored all of them, for each of the table's fragments that loses any
     * @param pending for each pending data file that has any, by its name
     */
    @Internal
    public record DeadRows(
            Map<Manifest.FragmentInfo, RoaringBitmap> stored, Map<String, RoaringBitmap> pending) {}

    public KeyResolver(LanceTable table) {
        this(table, SortedKeysBuilder.MOST_BYTES);
    }

    KeyResolver(LanceTable table, int setBytes) {
        this.table = table;
        this.setBytes = setBytes;
        this.index = new KeyIndex(table, seed, setBytes);
    }

    /** Finds the rows that a checkpoint's changes replace. Each writer's files must be in order. */
    public DeadRows resolve(Manifest base, List<PendingFile> files) throws IOException {
        return resolve(Optional.of(base), files);
    }

    /** The same for a checkpoint that keeps no stored row: the dead rows of each pending file. */
    public Map<String, RoaringBitmap> resolveAmong(List<PendingFile> files) throws IOException {
        return resolve(Optional.empty(), files).pending();
    }

    private DeadRows resolve(Optional<Manifest> base, List<PendingFile> files) throws IOException {
        Map<String, List<PendingFile>> byWriter =
                files.stream()
                        .collect(
                                Collectors.groupingBy(
                                        file -> FileOrigin.of(file.name()).orElseThrow().writer(),
                                        LinkedHashMap::new,
                                        Collectors.toList()));
        try (Resolution resolution = new Resolution(base)) {
            for (List<PendingFile> own : byWriter.values()) {
                resolution.addWriter(own);
            }
            return resolution.finish();
        }
    }

    @Override
    public void close() throws IOException {
        index.close();
    }

    /** A change's number is the place of its data file in {@code dataFiles}, and then its row. */
    private final class Resolution implements Closeable {
        private final Optional<Manifest> base;
        private final DeadRows dead = new DeadRows(new IdentityHashMap<>(), new HashMap<>());
        private final List<PendingFile> dataFiles = new ArrayList<>();
        private final List<SortedKeys> earlier = new ArrayList<>();
        private final SortedKeysBuilder builder =
                new SortedKeysBuilder(seed, setBytes, this::apply);
        private final Key key = new Key();
        private boolean indexIsCurrent;
        private int file;
        private long row;

        Resolution(Optional<Manifest> base) {
            this.base = base;
        }

        void addWriter(List<PendingFile> own) throws IOException {
            own.stream().filter(pending -> !KeyFiles.isOne(pending)).forEach(dataFiles::add);
            for (PendingFile pending : own) {
                if (KeyFiles.isOne(pending)) {
                    DataFileReader.read(
                            table.location(),
                            Directory.DATA.key(pending.name()),
                            null,
                            BATCH_ROWS,
                            this::add);
                }
            }
            if (file != dataFiles.size()) {
                throw mismatch();
            }
        }

        private void add(VectorSchemaRoot batch) throws IOException {
            int parts = batch.getFieldVectors().size() - 1;
            if (base.isPresent() && !indexIsCurrent) {
                index.moveTo(
                        base.get(), List.copyOf(batch.getSchema().getFields().subList(0, parts)));
                indexIsCurrent = true;
            }
            FieldVector[] columns =
                    batch.getFieldVectors().subList(0, parts).toArray(FieldVector[]::new);
            BitVector deletes = (BitVector) batch.getVector(parts);
            for (int i = 0; i < batch.getRowCount(); i++) {
                if (!key.read(columns, i)) {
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
            earlier.forEach(set -> set.forEachIn(changes, this::kill));
            if (base.isPresent()) {
                index.find(changes, dead.stored());
            }
            earlier.add(changes.spilled());
        }

        private void kill(long number) {
            if (number != DELETE) {
                dead.pending()
                        .computeIfAbsent(
                                dataFiles.get((int) (number >>> 32)).name(),
                                name -> new RoaringBitmap())
                        .add((int) number);
            }
        }

        DeadRows finish() throws IOException {
            builder.flush();
            return dead;
        }

        @Override
        public void close() throws IOException {
            for (SortedKeys set : earlier) {
                set.close();
            }
        }
    }
}

package dev.featuresink.lance.upsert;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Directory;
import dev.featuresink.lance.log.KeyFiles;
import dev.featuresink.lance.log.Manifest;
import dev.featuresink.lance.log.Upserts;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.file.LanceFileReader;
import org.roaringbitmap.RoaringBitmap;

/**
 * Reads a checkpoint's changes in order, a run at a time. Each run kills the rows of its keys in
 * the table, in the runs before it, and before their last change in itself.
 */
@Internal
public final class KeyResolver implements Upserts {
    private static final int BATCH_ROWS = 8192;

    /** The number of a change that has no row. */
    private static final long DELETE = -1;

    private final TableLocation location;
    private final int runBytes;
    private final long seed = ThreadLocalRandom.current().nextLong();
    private final KeyIndex index;

    public KeyResolver(TableLocation location) {
        this(location, RunBuilder.MOST_BYTES);
    }

    KeyResolver(TableLocation location, int runBytes) {
        this.location = location;
        this.runBytes = runBytes;
        this.index = new KeyIndex(location, seed, runBytes);
    }

    @Override
    public DeadRows resolve(@Nullable Manifest base, List<PendingFile> files) throws IOException {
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
        private final @Nullable Manifest base;
        private final DeadRows dead = new DeadRows(new IdentityHashMap<>(), new HashMap<>());
        private final List<PendingFile> dataFiles = new ArrayList<>();
        private final List<KeyRun> earlier = new ArrayList<>();
        private final RunBuilder builder = new RunBuilder(seed, runBytes, this::apply);
        private final Key key = new Key();
        private boolean indexIsCurrent;
        private int file;
        private long row;

        Resolution(@Nullable Manifest base) {
            this.base = base;
        }

        void addWriter(List<PendingFile> own) throws IOException {
            own.stream().filter(pending -> !KeyFiles.isOne(pending)).forEach(dataFiles::add);
            for (PendingFile pending : own) {
                if (KeyFiles.isOne(pending)) {
                    read(location.resolve(Directory.DATA.key(pending.name())));
                }
            }
            if (file != dataFiles.size()) {
                throw mismatch();
            }
        }

        @SuppressWarnings("try") // The SDK's reader declares that closing throws any exception.
        private void read(String uri) throws IOException {
            Map<String, String> options = location.resolveOptions();
            try (BufferAllocator allocator = new RootAllocator();
                    LanceFileReader reader = LanceFileReader.open(uri, options, allocator);
                    ArrowReader batches = reader.readAll(null, null, BATCH_ROWS)) {
                while (batches.loadNextBatch()) {
                    add(batches.getVectorSchemaRoot());
                }
            } catch (UnrecoverableException e) {
                throw e;
            } catch (Exception e) { // The SDK throws IOException without declaring it.
                throw location.failure("find the changed keys in", e);
            }
        }

        private void add(VectorSchemaRoot batch) throws IOException {
            int parts = batch.getFieldVectors().size() - 1;
            if (base != null && !indexIsCurrent) {
                index.moveTo(base, List.copyOf(batch.getSchema().getFields().subList(0, parts)));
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
                            .formatted(location));
        }

        private void apply(KeyRun changes) throws IOException {
            changes.forEachRepeated(this::kill);
            earlier.forEach(run -> run.forEachIn(changes, this::kill));
            if (base != null) {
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
            for (KeyRun run : earlier) {
                run.close();
            }
        }
    }
}

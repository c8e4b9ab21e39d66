package dev.featuresink.lance.log;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.util.AutoCloseables;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.ReadOptions;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;

/**
 * A version of a table, open in Lance's SDK. Calls go through {@link #call}, as the SDK throws
 * exceptions that it doesn't declare, and that may quote credentials.
 */
@Internal
public final class OpenTable implements Closeable {
    /** Lance's own defaults are 6 GB and 1 GB, for each open table. */
    private static final long INDEX_CACHE_BYTES = 256L << 20;

    private static final long METADATA_CACHE_BYTES = 32L << 20;

    private final TableLocation location;
    private final BufferAllocator allocator = new RootAllocator();
    private final Dataset dataset;
    private final Queries queries = new Queries(this);
    private @Nullable Manifest manifest;

    /** Something that uses the SDK. */
    @Internal
    public interface Call<T> {
        T on(Dataset dataset) throws Exception;
    }

    /** Something that uses the SDK, and has no result. */
    @Internal
    public interface Change {
        void on(Dataset dataset) throws Exception;
    }

    public OpenTable(TableLocation location, long version) throws IOException {
        this.location = location;
        ReadOptions options =
                new ReadOptions.Builder()
                        .setStorageOptions(location.resolveOptions())
                        .setIndexCacheSizeBytes(INDEX_CACHE_BYTES)
                        .setMetadataCacheSizeBytes(METADATA_CACHE_BYTES)
                        .setVersion(version)
                        .build();
        try {
            dataset =
                    Dataset.open()
                            .allocator(allocator)
                            .uri(location.toString())
                            .readOptions(options)
                            .build();
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            allocator.close();
            throw location.failure("open version " + version + " of", e);
        }
    }

    /** Spares reading the manifest again. */
    public OpenTable(TableLocation location, Manifest version) throws IOException {
        this(location, version.version());
        manifest = version;
    }

    /** Throws {@link NotFoundException} if there is no such table or version. */
    public static OpenTable of(TableLocation location, VersionChoice choice) throws IOException {
        try (ObjectStore store = location.openStore()) {
            return new OpenTable(location, new Timeline(location, store).find(choice));
        }
    }

    /** The manifest of the version that is open now. */
    public Manifest manifest() throws IOException {
        if (manifest == null || manifest.version() != version()) {
            try (ObjectStore store = location.openStore()) {
                manifest =
                        new Versions(location, store)
                                .manifest(version())
                                .orElseThrow(
                                        () ->
                                                new NoSuchFileException(
                                                        location.toString(),
                                                        null,
                                                        "its open version is gone"));
            }
        }
        return manifest;
    }

    /** The columns, dictionaries included. */
    public Schema schema() throws IOException {
        return Dictionaries.markIn(call("read", Dataset::getSchema), manifest());
    }

    /** A column's name for a filter or a projection. */
    public static String quote(String column) {
        return "`" + column.replace("`", "``") + "`";
    }

    /** Memory that can be shared with this table's batches. Close it before the table. */
    public BufferAllocator newAllocator() {
        return allocator.newChildAllocator("copy", 0, Long.MAX_VALUE);
    }

    public TableLocation location() {
        return location;
    }

    public long version() {
        return dataset.version();
    }

    public Instant time() {
        return LanceTable.timeOf(dataset);
    }

    /** {@code action} completes "Can't ... the table". */
    public <T> T call(String action, Call<T> call) throws IOException {
        try {
            return call.on(dataset);
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw location.failure(action, e);
        }
    }

    public void change(String action, Change change) throws IOException {
        call(
                action,
                open -> {
                    change.on(open);
                    return open;
                });
    }

    /** Counts, deletes and the choice of indexes. */
    public Queries queries() {
        return queries;
    }

    /** Scans with the safeguards of {@link Queries}. */
    public Batches scan(ScanOptions options) throws IOException {
        ScanOptions safe = queries.prepare(options);
        return call("scan", open -> new Batches(open.newScan(safe), safe));
    }

    /**
     * Runs a scan that has rows' ids or addresses alone. An address is a fragment's id, and then a
     * position in it.
     */
    public void forEachAddress(ScanOptions options, LongConsumer action) throws IOException {
        try (Batches batches = scan(options)) {
            for (VectorSchemaRoot batch = batches.next(); batch != null; batch = batches.next()) {
                UInt8Vector addresses = (UInt8Vector) batch.getVector(0);
                for (int i = 0; i < batch.getRowCount(); i++) {
                    action.accept(addresses.get(i));
                }
            }
        }
    }

    /** The batches of one scan. Close it before the table. */
    @Internal
    public final class Batches implements Closeable {
        private final LanceScanner scanner;
        private final ArrowReader reader;
        private final ScanOptions options;

        private Batches(LanceScanner scanner, ScanOptions options) throws Exception {
            this.options = options;
            this.scanner = scanner;
            try {
                reader = scanner.scanBatches();
            } catch (Exception e) {
                scanner.close();
                throw e;
            }
        }

        /** The next batch, which is good until the next call, or null at the end. */
        public @Nullable VectorSchemaRoot next() throws IOException {
            try {
                return call("scan", open -> reader.loadNextBatch())
                        ? reader.getVectorSchemaRoot()
                        : null;
            } catch (IOException e) {
                throw FileProbe.naming(queries.fragmentsOf(options), e);
            }
        }

        public DictionaryProvider dictionaries() {
            return reader;
        }

        @Override
        public void close() throws IOException {
            change("end a scan of", open -> AutoCloseables.close(reader, scanner));
        }
    }

    @Override
    public void close() {
        dataset.close();
        allocator.close();
    }
}

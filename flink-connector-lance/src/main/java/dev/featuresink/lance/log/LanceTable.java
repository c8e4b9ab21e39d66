package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.FragmentMetadata;
import org.lance.ReadOptions;
import org.lance.Transaction;
import org.lance.operation.Operation;
import org.lance.operation.Overwrite;
import org.lance.operation.Update;

/**
 * Opens and commits through Lance's SDK, around its traps.
 *
 * <ul>
 *   <li>"Not found" is believed only if a listing of our own finds no version either.
 *   <li>An append goes through a {@code Dataset} opened at its read version just then. An older one
 *       would miss rivals that were cleaned up since. By URI, Lance reads that version twice, and
 *       aborts the JVM if the second read fails.
 *   <li>A commit can succeed into a version number that a clean-up has freed, where no reader
 *       looks. So it also tells whether its version is the latest.
 *   <li>A commit makes one try. With more, Lance can meet its own transaction after a lost reply
 *       and report a conflict. Zero retries means its default of many.
 * </ul>
 */
@Internal
public final class LanceTable {
    /** No table has this version, so an overwrite that has read it can only create one. */
    private static final long ONLY_IF_MISSING = 1L << 40;

    private static final long SCHEMA_MEMORY_BYTES = 64L << 20;
    private static final Pattern REFUSED_BEFORE_WRITING =
            Pattern.compile("Retryable commit conflict|Incompatible transaction|[Nn]ot found");
    private static final Pattern VERSION_TAKEN =
            Pattern.compile("Commit conflict for version|Dataset already exists");

    private final TableLocation location;
    private final Versions versions;

    /** The transaction has certainly not landed. */
    static final class RefusedException extends IOException {
        private static final long serialVersionUID = 1L;

        RefusedException(IOException cause) {
            super(cause.getMessage(), cause);
        }
    }

    /** A failure after the manifest was written, whatever its words suggest. */
    private static final class UnconfirmedException extends Exception {
        private static final long serialVersionUID = 1L;

        UnconfirmedException(Exception cause) {
            super(cause.getMessage(), cause);
        }
    }

    /** The version that a commit wrote, and whether it was the table's latest right afterwards. */
    record Landed(long version, Instant time, boolean latest) {}

    public LanceTable(TableLocation location, ObjectStore store) {
        this.location = location;
        this.versions = new Versions(location, store);
    }

    /** The table's columns and file format, or nothing if there surely is no table. */
    public Optional<FileLayout> layout() throws IOException {
        return latest().map(Snapshot::layout);
    }

    public boolean exists() throws IOException {
        return latest().isPresent();
    }

    Versions versions() {
        return versions;
    }

    /**
     * The latest version, given one that was. On a file system Lance finds it by listing every
     * version, which this spares. Only a tag, or a clean-up under way, leaves a gap after a
     * version; the caller is then where a committer is that has stalled since.
     */
    Optional<Snapshot> latestSince(long wasLatest) throws IOException {
        if (location.localPath().isPresent() && versions.isLastOfItsRun(wasLatest)) {
            try {
                Optional<Snapshot> opened = open(readOptions().setVersion(wasLatest).build());
                if (opened.isPresent()) {
                    return opened;
                }
            } catch (RefusedException cleanedUp) {
                return latest();
            }
        }
        return latest();
    }

    Optional<Snapshot> latest() throws IOException {
        // Someone else may create the table, or clean up its latest version, while it is opened.
        IOException failure =
                new IOException("Table " + location + " changed each time it was opened.");
        for (int tries = 0; tries < 5; tries++) {
            try {
                Optional<Snapshot> opened = open(readOptions().build());
                if (opened.isPresent()) {
                    return opened;
                }
            } catch (RefusedException notFound) {
                if (versions.list().isEmpty()) {
                    return Optional.empty();
                }
                failure = notFound;
            }
        }
        throw failure;
    }

    private Optional<Snapshot> open(ReadOptions options) throws IOException {
        long version;
        Schema schema;
        String format;
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES);
                Dataset dataset = open(allocator, options)) {
            version = dataset.version();
            schema = dataset.getSchema();
            format = dataset.getLanceFileFormatVersion();
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw classify("open", e);
        }
        Optional<Manifest> manifest = versions.manifest(version);
        return manifest.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        new Snapshot(
                                location,
                                manifest.get(),
                                Dictionaries.markIn(schema, manifest.get()),
                                format));
    }

    private Dataset open(BufferAllocator allocator, ReadOptions options) {
        return Dataset.open()
                .allocator(allocator)
                .uri(location.toString())
                .readOptions(options)
                .build();
    }

    private ReadOptions.Builder readOptions() throws IOException {
        return new ReadOptions.Builder().setStorageOptions(location.resolveOptions());
    }

    /** Makes a table without rows, or returns false if there is one. */
    public boolean create(FileLayout layout) throws IOException {
        try {
            return latest().isEmpty()
                    && overwrite(null, layout, List.of(), Map.of()).version() == 1;
        } catch (RefusedException | CommitConflictException e) {
            if (latest().isEmpty()) {
                throw e;
            }
            return false;
        }
    }

    /**
     * Adds fragments. Two appends never conflict, so this is an update that also removes a fragment
     * that doesn't exist: two updates that remove the same one do conflict, and nothing else minds.
     */
    Landed append(Snapshot base, List<FragmentMetadata> fragments, CommitRecord commit)
            throws IOException {

        Operation update =
                Update.builder()
                        .newFragments(fragments)
                        .removedFragmentIds(fenceOf(commit))
                        .build();
        ReadOptions options = readOptions().setVersion(base.version()).build();
        Instant made = base.manifest().time();
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES);
                Dataset dataset = open(allocator, options)) {
            if (timeOf(dataset).equals(made)) {
                return commit(
                        new CommitBuilder(dataset), base.version(), update, commit.toProperties());
            }
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw classify("commit to", e);
        }
        throw new RefusedException(new IOException("Table " + location + " was recreated."));
    }

    /** One for each sink, and no real fragment's id even where Lance cuts it to 32 bits. */
    static List<Long> fenceOf(CommitRecord commit) {
        return List.of(
                (1L << 62) | ((commit.sinkId().hashCode() & 0x3FFFFFFFL) << 32) | 0xFFFFFFFEL);
    }

    /** Adds columns of nulls, as a version of its own that rewrites no file. */
    void addColumns(Snapshot base, List<Field> columns) throws IOException {
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES);
                Dataset dataset =
                        open(allocator, readOptions().setVersion(base.version()).build())) {
            dataset.addColumns(columns);
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            IOException failure = classify("add columns to", e);
            throw failure instanceof RefusedException
                    ? new CommitConflictException(failure)
                    : failure;
        }
    }

    /**
     * Replaces the rows of {@code base}, or creates the table without one. It conflicts with other
     * overwrites only, and numbers the fields afresh.
     */
    Landed overwrite(
            @Nullable Snapshot base,
            FileLayout layout,
            List<FragmentMetadata> fragments,
            Map<String, String> properties)
            throws IOException {
        Operation overwrite =
                Overwrite.builder().schema(layout.schema()).fragments(fragments).build();
        Map<String, String> options = location.resolveOptions();
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES)) {
            CommitBuilder byUri =
                    new CommitBuilder(location.toString(), allocator)
                            .writeParams(options)
                            .storageFormat("v2_" + layout.format().minor());
            return commit(
                    byUri, base == null ? ONLY_IF_MISSING : base.version(), overwrite, properties);
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw classify("commit to", e);
        }
    }

    private static Landed commit(
            CommitBuilder builder,
            long readVersion,
            Operation operation,
            Map<String, String> properties)
            throws UnconfirmedException {
        try (Transaction transaction =
                        new Transaction.Builder()
                                .readVersion(readVersion)
                                .operation(operation)
                                .transactionProperties(properties)
                                .build();
                Dataset committed = builder.maxRetries(1).execute(transaction)) {
            try {
                boolean latest = committed.latestVersion() == committed.version();
                return new Landed(committed.version(), timeOf(committed), latest);
            } catch (Exception e) { // The SDK throws IOException without declaring it.
                throw new UnconfirmedException(e);
            }
        }
    }

    static Instant timeOf(Dataset dataset) {
        return dataset.getVersion().getDataTime().toInstant();
    }

    private IOException classify(String action, Exception cause) {
        IOException failure = location.failure(action, cause);
        if (cause instanceof UnconfirmedException) {
            return failure;
        }
        // A path may contain any of the words that are looked for.
        String reason =
                String.valueOf(cause.getMessage())
                        .replace(location.toString().replaceFirst("^(\\w+://[^/]*)?/", ""), "");
        if (VERSION_TAKEN.matcher(reason).find()) {
            // An object store's client meets its own file if it repeats after a lost reply.
            return location.localPath().isPresent()
                    ? new RefusedException(failure)
                    : new CommitConflictException(failure);
        }
        return REFUSED_BEFORE_WRITING.matcher(reason).find()
                ? new RefusedException(failure)
                : failure;
    }
}

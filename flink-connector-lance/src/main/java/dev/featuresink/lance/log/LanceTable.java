package dev.featuresink.lance.log;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.FragmentMetadata;
import org.lance.ReadOptions;
import org.lance.Tag;
import org.lance.Transaction;
import org.lance.operation.Operation;
import org.lance.operation.Overwrite;
import org.lance.operation.Update;

/**
 * Opens and commits through Lance's SDK, around its traps.
 *
 * <ul>
 *   <li>"Not found" is believed only if a listing of our own finds no version either.
 *   <li>Lance may find the latest version by counting up from a hint that older clients don't move.
 *       If a tag keeps a version there while the next ones are cleaned up, it takes that one.
 *   <li>A commit goes by URI, as one through an open {@code Dataset} misses cleaned-up rivals.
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

    public LanceTable(TableLocation location, ObjectStore store) {
        this.location = location;
        this.versions = new Versions(location, store);
    }

    /** The table's columns and file format, or nothing if there surely is no table. */
    public Optional<FileLayout> layout() throws IOException {
        return latest().map(Snapshot::layout);
    }

    Versions versions() {
        return versions;
    }

    Optional<Snapshot> latest() throws IOException {
        // Someone else may create the table, or clean up its latest version, while it is opened.
        IOException failure =
                new IOException("Table " + location + " changed each time it was opened.");
        for (int tries = 0; tries < 5; tries++) {
            try {
                Optional<Snapshot> opened = open();
                if (opened.isPresent() && isTrulyLatest(opened.get())) {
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

    private Optional<Snapshot> open() throws IOException {
        ReadOptions options =
                new ReadOptions.Builder().setStorageOptions(location.resolveOptions()).build();
        long version;
        Schema schema;
        String format;
        Set<Long> tagged;
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES);
                Dataset dataset =
                        Dataset.open()
                                .allocator(allocator)
                                .uri(location.toString())
                                .readOptions(options)
                                .build()) {
            version = dataset.version();
            schema = dataset.getSchema();
            format = dataset.getLanceFileFormatVersion();
            tagged =
                    dataset.tags().list().stream().map(Tag::getVersion).collect(Collectors.toSet());
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw classify("open", e);
        }
        FileLayout layout =
                new FileLayout(
                        schema, FileFormat.named(format).orElseThrow(() -> unknownFormat(format)));
        return versions.manifest(version).map(manifest -> new Snapshot(manifest, layout, tagged));
    }

    private UnrecoverableException unknownFormat(String format) {
        return new UnrecoverableException(
                "Table %s has the file format %s, but the sink writes only %s. Copy the table into one of those."
                        .formatted(location, format, List.of(FileFormat.values())));
    }

    private boolean isTrulyLatest(Snapshot snapshot) throws IOException {
        long version = snapshot.version();
        boolean nearTag =
                snapshot.tagged().contains(version) || snapshot.tagged().contains(version - 1);
        if (nearTag && versions.list().higher(version) != null) {
            versions.dropLatestHint();
            return false;
        }
        return true;
    }

    /**
     * Adds fragments. Two appends never conflict, so this is an update that also removes a fragment
     * that doesn't exist: two updates that remove the same one do conflict, and nothing else minds.
     */
    long append(Snapshot base, List<FragmentMetadata> fragments, CommitRecord commit)
            throws IOException {
        // One for each sink, and no real fragment's id even where Lance cuts it to 32 bits.
        long fence = (1L << 62) | ((commit.sinkId().hashCode() & 0x3FFFFFFFL) << 32) | 0xFFFFFFFEL;
        Operation update =
                Update.builder().newFragments(fragments).removedFragmentIds(List.of(fence)).build();
        return commit(base.version(), update, base.layout().format(), commit);
    }

    /**
     * Replaces the rows of {@code base}, or creates the table without one. It conflicts with other
     * overwrites only, and numbers the fields afresh.
     */
    long overwrite(
            @Nullable Snapshot base,
            FileLayout layout,
            List<FragmentMetadata> fragments,
            CommitRecord commit)
            throws IOException {
        Operation overwrite =
                Overwrite.builder().schema(layout.schema()).fragments(fragments).build();
        return commit(
                base == null ? ONLY_IF_MISSING : base.version(),
                overwrite,
                layout.format(),
                commit);
    }

    private long commit(
            long readVersion, Operation operation, FileFormat format, CommitRecord commit)
            throws IOException {
        Map<String, String> options = location.resolveOptions();
        try (BufferAllocator allocator = new RootAllocator(SCHEMA_MEMORY_BYTES);
                Transaction transaction =
                        new Transaction.Builder()
                                .readVersion(readVersion)
                                .operation(operation)
                                .transactionProperties(commit.toProperties())
                                .build();
                Dataset committed =
                        new CommitBuilder(location.toString(), allocator)
                                .writeParams(options)
                                .storageFormat("v2_" + format.minor())
                                .maxRetries(1)
                                .execute(transaction)) {
            return committed.version();
        } catch (Exception e) { // The SDK throws IOException without declaring it.
            throw classify("commit to", e);
        }
    }

    private IOException classify(String action, Exception cause) {
        IOException failure = location.failure(action, cause);
        // A path may contain any of the words that are looked for.
        String reason =
                String.valueOf(cause.getMessage())
                        .replace(location.toString().replaceFirst("^(\\w+://[^/]*)?/", ""), "");
        if (VERSION_TAKEN.matcher(reason).find()) {
            // An object store's client repeats a request whose reply was lost, and then meets its
            // own file.
            return location.localPath().isPresent()
                    ? new RefusedException(failure)
                    : new CommitConflictException(failure);
        }
        return REFUSED_BEFORE_WRITING.matcher(reason).find()
                ? new RefusedException(failure)
                : failure;
    }
}

package dev.featuresink.zarr.commit;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The store's commits, as the files {@code _flink/log/<n>.json}. An empty file {@code <n>.done}
 * marks a commit whose plan has been carried out.
 */
final class CommitLog {
    private static final String DIRECTORY = "_flink/log";
    private static final Pattern NAME = Pattern.compile("(\\d{1,18})\\.(json|done)");

    /**
     * How many entries pruning keeps. With too few, a listing that overlaps several commits could
     * miss them all.
     */
    private static final int KEPT = 8;

    /** The newest version, or 0 in an empty log, and whether its plan is known to be finished. */
    record Tip(long version, boolean done) {}

    private final TableLocation location;
    private final ObjectStore store;

    CommitLog(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
    }

    Tip tip() throws IOException {
        List<String> names = store.list(DIRECTORY, "");
        long newest =
                names.stream()
                        .filter(name -> name.endsWith(".json"))
                        .mapToLong(CommitLog::versionOf)
                        .max()
                        .orElse(0);
        return new Tip(newest, newest == 0 || names.contains(newest + ".done"));
    }

    /** Reads the entry of a version, which must still be the newest. */
    LogEntry read(long version) throws IOException {
        if (version == 0) {
            return LogEntry.blank(0);
        }
        byte[] entry = store.read(key(version)).orElseThrow(this::movedOn);
        requireNewest(version);
        return LogEntry.JSON.decode(entry, location.resolve(key(version)));
    }

    /**
     * Creates the entry, which decides the commit. After a conflict, the caller must read the log
     * again to learn whether the commit has landed.
     */
    void append(LogEntry entry) throws IOException {
        if (!store.putIfAbsent(key(entry.version()), LogEntry.JSON.encode(entry))) {
            throw movedOn();
        }
        requireNewest(entry.version());
    }

    /**
     * Fails with a conflict if the log has a later version.
     *
     * <p>A stalled committer can create a false entry for a version whose real entry was pruned.
     * The newest entry is never pruned, so an entry is real if it is still the newest after it was
     * read or written.
     */
    void requireNewest(long version) throws IOException {
        if (tip().version() != version) {
            throw movedOn();
        }
    }

    void markDone(long version) throws IOException {
        store.stage(DIRECTORY + "/" + version + ".done", new byte[0]);
    }

    void prune(long newest) throws IOException {
        store.delete(
                store.list(DIRECTORY, "").stream()
                        .filter(name -> versionOf(name) > 0 && versionOf(name) <= newest - KEPT)
                        .map(name -> DIRECTORY + "/" + name)
                        .toList());
    }

    CommitConflictException movedOn() {
        return new CommitConflictException(
                new IOException("Another committer is at work on " + location));
    }

    private static String key(long version) {
        return DIRECTORY + "/" + version + ".json";
    }

    private static long versionOf(String name) {
        Matcher parts = NAME.matcher(name);
        return parts.matches() ? Long.parseLong(parts.group(1)) : 0;
    }
}

package dev.featuresink.zarr.commit;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The files {@code _flink/log/<n>.json}, each with an {@code <n>.done} once its plan has run. */
final class CommitLog {
    private static final String DIRECTORY = "_flink/log";
    private static final Pattern NAME = Pattern.compile("(\\d{1,18})\\.(json|done)");

    /** A listing that runs beside a few commits must not miss every entry. */
    private static final int KEPT = 8;

    /** The newest version, or 0, and whether its plan is known to have run. */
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

    /** The entry of the tip. */
    LogEntry read(long version) throws IOException {
        if (version == 0) {
            return LogEntry.blank(0);
        }
        byte[] entry = store.read(key(version)).orElseThrow(this::movedOn);
        requireNewest(version);
        return LogEntry.JSON.decode(entry, location.resolve(key(version)));
    }

    /** Decides a commit. */
    void append(LogEntry entry) throws IOException {
        if (!store.putIfAbsent(key(entry.version()), LogEntry.JSON.encode(entry))) {
            throw movedOn();
        }
        requireNewest(entry.version());
    }

    /**
     * A stalled committer can create an entry again after it was pruned. The newest is never
     * pruned, so an entry is genuine if it is still the newest after it was read or written.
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

package dev.featuresink.lance.maintenance;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Directory;
import dev.featuresink.lance.log.Manifest;
import dev.featuresink.lance.log.Recovery;
import dev.featuresink.lance.log.Versions;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes old versions, and the files that only they refer to. Unlike Lance's clean-up, it never
 * touches a file that no version has had, so a pending file is safe at any age.
 *
 * <p>Manifests go before their files, so a crash leaves orphans and no broken version.
 */
@Internal
public final class Expiry {
    private static final Logger LOG = LoggerFactory.getLogger(Expiry.class);
    private static final int VERSIONS_AT_A_TIME = 200;
    private static final Duration LONG_OPEN = Duration.ofHours(1);

    private final TableLocation location;
    private final ObjectStore store;
    private final Versions versions;

    // Each manifest is read once for these, however many rounds it survives.
    private final Map<String, Long> lastUse = new HashMap<>();
    private final NavigableMap<Long, Seen> seen = new TreeMap<>();

    private record Seen(Instant time, boolean restores) {}

    public Expiry(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
        this.versions = new Versions(location, store);
    }

    /** Returns how many versions it has deleted. */
    public long expire(Retention retention) throws IOException {
        if (versions.hasBranches()) {
            throw new UnrecoverableException(
                    "Table %s has branches, which may need the files of its old versions. Expire them with Lance's own libraries."
                            .formatted(location));
        }
        if (!catchUp()) {
            return 0;
        }
        long oldestKept = oldestKept(retention);
        if (seen.headMap(oldestKept).values().stream().anyMatch(Seen::restores) && !recordHeads()) {
            return 0;
        }
        Set<Long> tagged = Set.copyOf(versions.tags().values());
        Set<String> pinned = new HashSet<>();
        for (long version : tagged) {
            Optional<Manifest> manifest =
                    version < oldestKept ? versions.manifest(version) : Optional.empty();
            if (manifest.isPresent()) {
                pinned.addAll(filesOf(manifest.get()));
            }
        }
        List<Long> doomed =
                seen.headMap(oldestKept).keySet().stream()
                        .filter(version -> !tagged.contains(version))
                        .toList();
        for (int from = 0; from < doomed.size(); from += VERSIONS_AT_A_TIME) {
            int to = Math.min(doomed.size(), from + VERSIONS_AT_A_TIME);
            delete(
                    doomed.subList(from, to),
                    to < doomed.size() ? doomed.get(to) : oldestKept,
                    pinned);
        }
        return doomed.size();
    }

    /** Reads the versions that are new. Returns false if someone else is deleting versions. */
    private boolean catchUp() throws IOException {
        NavigableSet<Long> all = versions.list();
        if (!seen.isEmpty()) {
            Optional<Manifest> last = versions.manifest(seen.lastKey());
            if (last.isEmpty()
                    || !last.get().time().equals(seen.lastEntry().getValue().time())
                    || !all.containsAll(seen.keySet())) {
                seen.clear();
                lastUse.clear();
            }
        }
        for (long version : all) {
            if (!seen.containsKey(version)) {
                Optional<Manifest> manifest = versions.manifest(version);
                if (manifest.isEmpty()) {
                    return false;
                }
                filesOf(manifest.get()).forEach(file -> lastUse.merge(file, version, Math::max));
                boolean restores =
                        versions.transactionOf(manifest.get())
                                .filter(made -> made.restoredVersion().isPresent())
                                .isPresent();
                seen.put(version, new Seen(manifest.get().time(), restores));
            }
        }
        return !seen.isEmpty();
    }

    private long oldestKept(Retention retention) throws IOException {
        Instant now = Instant.now();
        long oldest =
                seen.descendingKeySet().stream()
                        .skip(retention.count() - 1L)
                        .findFirst()
                        .orElse(seen.firstKey());
        // A version is kept while its successor is young, as it was the latest until then.
        for (Map.Entry<Long, Seen> version : seen.headMap(oldest, true).entrySet()) {
            if (version.getValue().time().isAfter(now.minus(retention.age()))) {
                oldest =
                        Objects.requireNonNullElse(
                                seen.lowerKey(version.getKey()), version.getKey());
                break;
            }
        }
        Optional<Recovery.OpenCommit> open = new Recovery(location, store).oldestOpenCommit();
        if (open.isEmpty() || open.get().version() >= oldest) {
            return oldest;
        }
        if (requireNonNull(seen.ceilingEntry(open.get().version()))
                .getValue()
                .time()
                .isBefore(now.minus(LONG_OPEN))) {
            LOG.warn(
                    "The versions of {} from {} on can't expire, as a job stopped inside a commit"
                        + " and needs them to recover. Resume it; or, if it is never to run again,"
                        + " delete {}.",
                    location,
                    open.get().version(),
                    open.get().directory());
        }
        return open.get().version();
    }

    /** A stopped job must learn of a restore even after that version is gone. */
    private boolean recordHeads() throws IOException {
        try {
            new Recovery(location, store).recordHeads();
            return true;
        } catch (CommitConflictException busy) {
            return false;
        }
    }

    private static List<String> filesOf(Manifest manifest) throws IOException {
        List<String> files = new ArrayList<>(manifest.indexDirectories());
        manifest.transactionFile().ifPresent(files::add);
        manifest.fragments().stream()
                .flatMap(Manifest.FragmentInfo::allFiles)
                .filter(file -> !file.elsewhere())
                .forEach(file -> files.add(file.key()));
        return files;
    }

    private void delete(List<Long> doomed, long oldestLeft, Set<String> pinned) throws IOException {
        // One by one and oldest first, so that the surviving versions never have a gap.
        for (long version : doomed) {
            versions.delete(List.of(version));
            seen.remove(version);
        }
        List<String> unused =
                lastUse.entrySet().stream()
                        .filter(
                                file ->
                                        file.getValue() < oldestLeft
                                                && !pinned.contains(file.getKey()))
                        .map(Map.Entry::getKey)
                        .toList();
        store.delete(unused.stream().filter(key -> !Directory.INDEXES.holds(key)).toList());
        for (String key : unused) {
            if (Directory.INDEXES.holds(key)) {
                store.deleteTree(key);
            }
            lastUse.remove(key);
        }
    }
}

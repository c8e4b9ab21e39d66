package dev.featuresink.lance.maintenance;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Deletions;
import dev.featuresink.lance.log.Directory;
import dev.featuresink.lance.log.Manifest;
import dev.featuresink.lance.log.Manifest.FragmentInfo;
import dev.featuresink.lance.log.NextVersion;
import dev.featuresink.lance.log.OpenTable;
import dev.featuresink.lance.log.TableRules;
import dev.featuresink.lance.log.Timeline;
import dev.featuresink.lance.log.VersionChoice;
import dev.featuresink.lance.log.Versions;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.lance.FragmentMetadata;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rewrites fragments, and commits them on top of whatever has happened meanwhile. Rows that were
 * deleted during the rewrite are deleted from the copies, so upserts can't starve it.
 *
 * <p>It commits an update, as Lance's own kind of commit would conflict with those upserts, and
 * with index builds. The rewritten rows thereby leave their indexes until those are next brought up
 * to date.
 */
@Internal
public final class Compactor {
    private static final Logger LOG = LoggerFactory.getLogger(Compactor.class);
    private static final int COMMIT_TRIES = 100;
    private static final Duration LONGEST_UNCOMMITTED = Duration.ofSeconds(10);

    private final TableLocation location;
    private final ObjectStore store;
    private final CompactionRules rules;

    /** How many fragments went, and how many took their place. */
    @Internal
    public record Result(long removed, long added) {
        static final Result NONE = new Result(0, 0);

        Result plus(Result more) {
            return new Result(removed + more.removed, added + more.added);
        }
    }

    public Compactor(TableLocation location, ObjectStore store, CompactionRules rules) {
        this.location = location;
        this.store = store;
        this.rules = rules;
    }

    /** Merges all that is worth it. */
    public Result compactAll() throws IOException {
        Manifest version = latest();
        return compact(
                version,
                new IndexAnchors(version).spareIn(rules.allGroups(version.fragments())),
                () -> false);
    }

    /** Merges one subtask's share of the groups that are due. */
    Result compactDue(int subtask, int subtasks, BooleanSupplier cancelled) throws IOException {
        Manifest version = latest();
        // Groups often start at evenly spaced ids.
        List<List<FragmentInfo>> own =
                new IndexAnchors(version)
                        .spareIn(rules.dueGroups(version.fragments())).stream()
                                .filter(
                                        group ->
                                                Math.floorMod(
                                                                new SplittableRandom(
                                                                                group.get(0).id())
                                                                        .nextInt(),
                                                                subtasks)
                                                        == subtask)
                                .toList();
        return compact(version, own, cancelled);
    }

    private Manifest latest() throws IOException {
        return new Timeline(location, store).find(VersionChoice.LATEST);
    }

    private Result compact(
            Manifest version, List<List<FragmentInfo>> groups, BooleanSupplier cancelled)
            throws IOException {
        TableRules.checkReadable(location, version);
        if (version.hasStableRowIds()) {
            throw new UnrecoverableException(
                    "Table %s has stable row ids, which this connector's compaction doesn't keep. Compact it with Lance's own libraries."
                            .formatted(location));
        }
        Result result = Result.NONE;
        if (groups.isEmpty()) {
            return result;
        }
        List<Rewrite> ready = new ArrayList<>();
        try (OpenTable table = new OpenTable(location, version.version())) {
            long since = System.nanoTime();
            for (int i = 0; i < groups.size() && !cancelled.getAsBoolean(); i++) {
                table.queries().checkFilesOf(groups.get(i));
                ready.add(Rewrite.of(table, store, groups.get(i), rules));
                if (!cancelled.getAsBoolean()
                        && (i == groups.size() - 1
                                || System.nanoTime() - since > LONGEST_UNCOMMITTED.toNanos())) {
                    List<Rewrite> batch = List.copyOf(ready);
                    ready.clear();
                    result = result.plus(commit(version, batch));
                    since = System.nanoTime();
                }
            }
        } catch (IOException e) {
            if (new Versions(location, store).manifest(version.version()).isPresent()) {
                throw e;
            }
            LOG.info(
                    "Version {} of {} expired while it was compacted. The next round starts anew.",
                    version.version(),
                    location);
        } finally {
            deleteCopies(ready, List.of());
        }
        return result;
    }

    /** If it throws, the outcome is unknown, and the copies must stay. */
    private Result commit(Manifest read, List<Rewrite> rewrites) throws IOException {
        for (int tries = 0; tries < COMMIT_TRIES; tries++) {
            Manifest base = latest();
            Map<Integer, FragmentInfo> now =
                    base.fragments().stream()
                            .collect(Collectors.toMap(FragmentInfo::id, fragment -> fragment));
            NextVersion next = new NextVersion(location, store, base);
            IndexAnchors anchors = new IndexAnchors(base);
            List<FragmentMetadata> added = new ArrayList<>();
            long removed = 0;
            // A dropped column's id can be given to a new one.
            for (Rewrite rewrite :
                    base.fieldIds().equals(read.fieldIds()) ? rewrites : List.<Rewrite>of()) {
                Optional<RoaringBitmap> dead =
                        rewrite.deadIn(
                                now,
                                fragment ->
                                        Deletions.of(location, store, base.version(), fragment));
                if (dead.isPresent() && anchors.tryToTake(rewrite.sources())) {
                    added.addAll(rewrite.addTo(next, now, dead.get()));
                    removed +=
                            rewrite.sources().stream()
                                    .filter(source -> now.containsKey(source.id()))
                                    .count();
                }
            }
            if (removed == 0 || next.publishCompaction()) {
                deleteCopies(rewrites, added);
                return new Result(removed, added.size());
            }
        }
        LOG.warn(
                "A compaction of {} lost {} races to other commits. The next round starts anew.",
                location,
                COMMIT_TRIES);
        deleteCopies(rewrites, List.of());
        return Result.NONE;
    }

    private void deleteCopies(List<Rewrite> rewrites, List<FragmentMetadata> except)
            throws IOException {
        store.delete(
                rewrites.stream()
                        .flatMap(rewrite -> rewrite.copies().stream())
                        .filter(copy -> !except.contains(copy))
                        .flatMap(copy -> copy.getFiles().stream())
                        .map(file -> Directory.DATA.key(file.getPath()))
                        .toList());
    }
}

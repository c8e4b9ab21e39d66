package dev.featuresink.lance.maintenance;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.lance.commit.Change;
import dev.featuresink.lance.commit.Outcome;
import dev.featuresink.lance.commit.Publisher;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import dev.featuresink.lance.format.NewFragment;
import dev.featuresink.lance.format.TableRules;
import dev.featuresink.lance.format.VersionChoice;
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

    private final LanceTable table;
    private final CompactionRules rules;

    /** How many fragments went, and how many took their place. */
    @Internal
    public record Result(long removed, long added) {
        static final Result NONE = new Result(0, 0);

        Result plus(Result more) {
            return new Result(removed + more.removed, added + more.added);
        }
    }

    public Compactor(LanceTable table, CompactionRules rules) {
        this.table = table;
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
        // Groups often start at evenly spaced ids, so the id is hashed to choose the subtask.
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
        return table.find(VersionChoice.LATEST);
    }

    private Result compact(
            Manifest version, List<List<FragmentInfo>> groups, BooleanSupplier cancelled)
            throws IOException {
        TableRules.checkReadable(table.location(), version);
        if (version.hasStableRowIds()) {
            throw new UnrecoverableException(
                    "Table %s has stable row ids, which this connector's compaction doesn't keep. Compact it with Lance's own libraries."
                            .formatted(table));
        }
        TableRules.checkKnownFlags(table.location(), version);
        Result result = Result.NONE;
        if (groups.isEmpty()) {
            return result;
        }
        List<Rewrite> ready = new ArrayList<>();
        try (OpenVersion open = table.open(version)) {
            long since = System.nanoTime();
            for (int i = 0; i < groups.size() && !cancelled.getAsBoolean(); i++) {

                ready.add(Rewrite.of(open, groups.get(i), rules));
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
            if (table.manifests().manifest(version.version()).isPresent()) {
                throw e;
            }
            LOG.info(
                    "Version {} of {} expired while it was compacted. The next round starts anew.",
                    version.version(),
                    table);
        } finally {
            deleteCopies(ready, List.of());
        }
        return result;
    }

    /** If it throws, the copies stay, as a version may have them. */
    private Result commit(Manifest read, List<Rewrite> rewrites) throws IOException {
        Publisher publisher = new Publisher(table);
        for (int tries = 0; tries < COMMIT_TRIES; tries++) {
            Change.Compact change = changeOn(latest(), read, rewrites);
            if (change.sources().isEmpty()) {
                deleteCopies(rewrites, List.of());
                return Result.NONE;
            }
            Outcome outcome = publisher.publish(change);
            if (outcome.lostARace()) {
                continue;
            }
            if (outcome instanceof Outcome.Refused) {
                deleteCopies(rewrites, List.of());
            }
            if (outcome instanceof Outcome.Unknown unknown
                    && unknown.cause() instanceof CommitConflictException) {
                LOG.info(
                        "A compaction of {} may be lost. The next round looks again. {}",
                        table,
                        unknown.cause().getMessage());
                return Result.NONE;
            }
            outcome.orThrow();
            List<NewFragment> added =
                    change.copies().stream()
                            .filter(copy -> !copy.areAllDead())
                            .map(Change.NewRows::fragment)
                            .toList();
            deleteCopies(rewrites, added);
            return new Result(change.sources().size(), added.size());
        }
        LOG.warn(
                "A compaction of {} lost {} races to other commits. The next round starts anew.",
                table,
                COMMIT_TRIES);
        deleteCopies(rewrites, List.of());
        return Result.NONE;
    }

    /** Those of the rewrites of the version {@code read} that still hold in {@code base}. */
    private Change.Compact changeOn(Manifest base, Manifest read, List<Rewrite> rewrites)
            throws IOException {
        Map<Integer, FragmentInfo> now =
                base.fragments().stream()
                        .collect(Collectors.toMap(FragmentInfo::id, fragment -> fragment));
        IndexAnchors anchors = new IndexAnchors(base);
        List<FragmentInfo> sources = new ArrayList<>();
        List<Change.NewRows> copies = new ArrayList<>();
        // A dropped column's id can be given to a new one.
        for (Rewrite rewrite : base.hasSameLayoutAs(read) ? rewrites : List.<Rewrite>of()) {
            Optional<List<Change.NewRows>> rows = rewrite.carriedTo(table, base, now);
            if (rows.isPresent() && anchors.tryToTake(rewrite.sources())) {
                copies.addAll(rows.get());
                rewrite.sources().stream()
                        .filter(source -> now.containsKey(source.id()))
                        .forEach(sources::add);
            }
        }
        return new Change.Compact(base, sources, copies);
    }

    private void deleteCopies(List<Rewrite> rewrites, List<NewFragment> except) throws IOException {
        table.store()
                .delete(
                        rewrites.stream()
                                .flatMap(rewrite -> rewrite.copies().stream())
                                .filter(copy -> !except.contains(copy))
                                .map(copy -> Directory.DATA.key(copy.file()))
                                .toList());
    }
}

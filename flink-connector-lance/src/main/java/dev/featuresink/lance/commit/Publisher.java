package dev.featuresink.lance.commit;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.storage.Parallel;
import dev.featuresink.lance.commit.recovery.ExpiredVersions;
import dev.featuresink.lance.commit.recovery.VersionPin;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.ManifestFiles;
import dev.featuresink.lance.format.ManifestFiles.Naming;
import dev.featuresink.lance.format.TableRules;
import dev.featuresink.lance.format.TransactionInfo;
import dev.featuresink.lance.format.VersionChoice;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;

/**
 * Makes a {@link Change} the next version of a table, or not at all.
 *
 * <p>Lance composes the manifest on a copy of the base version. The publisher then puts it into the
 * table, under the condition that the next version's name is free, as Lance itself would. That one
 * request decides: a failure before it is {@link Outcome.Refused}, and a failure in or after it is
 * {@link Outcome.Unknown}. It assumes that the storage's conditional put is atomic, and nothing
 * about other writers. Where a namespace owns the version numbers, the request goes to it instead.
 */
@Internal
public final class Publisher {
    /**
     * How often a sink's commit is moved past other writers before the sink reads the table again.
     */
    private static final int MOST_REBASES = 20;

    /** How often a statement tries, while other commits keep coming first. */
    private static final int MOST_RACES = 100;

    private final LanceTable table;
    private final ManifestFiles manifests;

    public Publisher(LanceTable table) {
        this.table = table;
        this.manifests = table.manifests();
    }

    /** Makes a change again on a later base, after a lost race. */
    interface Rebase {
        /** Nothing if the change can't be moved past the winners. */
        Optional<Change> again() throws IOException;
    }

    /**
     * Publishes a change, unless another commit comes first.
     *
     * @throws UnrecoverableException before anything is written, for a table of a newer Lance
     */
    public Outcome publish(Change change) {
        return publish(change, () -> {}, Optional::empty);
    }

    /**
     * Publishes a sink's commit. After a lost race it keeps what it has staged, as far as that
     * still fits.
     *
     * @param intent is written once, before the manifest
     */
    Outcome publish(Change change, Parallel.Step intent, Rebase rebase) {
        StagedVersion staged = new StagedVersion(table.store());
        Optional<Change> current = Optional.of(change);
        try {
            for (int rebases = 0; current.isPresent(); rebases++) {
                Optional<Outcome> outcome =
                        tryOnce(current.get(), staged, rebases == 0 ? intent : () -> {});
                if (outcome.isPresent()) {
                    return outcome.get();
                }
                current = rebases == MOST_REBASES ? Optional.empty() : moved(rebase, staged);
            }
        } catch (IOException e) {
            return refuse(staged, e);
        }
        return refuse(staged, movedOn());
    }

    private static Optional<Change> moved(Rebase rebase, StagedVersion staged) throws IOException {
        try {
            return rebase.again();
        } catch (UnrecoverableException stop) {
            staged.discard();
            throw stop;
        }
    }

    /** Makes a table without rows, or returns false if there is one. */
    public boolean create(FileLayout layout) throws IOException {
        Outcome outcome = publish(Change.Create.empty(layout));
        if (outcome.lostARace()) {
            return false;
        }
        outcome.orThrow();
        return true;
    }

    /** Publishes a change that can be made of any version, on whichever is the latest. */
    public Outcome publishOnLatest(Function<Manifest, Change.OnBase> change) throws IOException {
        for (int races = 1; ; races++) {
            Outcome outcome = publish(change.apply(table.find(VersionChoice.LATEST)));
            if (!outcome.lostARace() || races == MOST_RACES) {
                return outcome;
            }
        }
    }

    /**
     * Nothing if a rival came first, and the manifest was never in the table.
     *
     * @throws IOException only before the manifest is sent
     */
    private Optional<Outcome> tryOnce(Change change, StagedVersion staged, Parallel.Step beside)
            throws IOException {
        checkUnderstood(change);
        Manifest next = staged.stage(change, beside);
        Optional<Naming> naming = namingIfStillPossible(change);
        if (naming.isEmpty()) {
            return Optional.empty();
        }
        String key = naming.get().keyOf(next.version());
        try {
            if (!table.putManifest(next.version(), naming.get(), next.content())) {
                // A client that repeats a request after a lost reply meets its own file.
                Optional<byte[]> winner = table.store().read(key);
                if (winner.isEmpty()) {
                    return Optional.of(new Outcome.Unknown(movedOn()));
                }
                if (!Arrays.equals(winner.get(), next.content())) {
                    // Our first request may have landed and expired. A stalled committer
                    // may then have put its manifest into the freed number.
                    boolean mayHaveLanded =
                            ExpiredVersions.reach(table, next.version())
                                    && isInherited(change, staged, next);
                    return mayHaveLanded
                            ? Optional.of(new Outcome.Unknown(movedOn()))
                            : Optional.empty();
                }
            }
            return Optional.of(afterPut(change, staged, next, key));
        } catch (IOException e) {
            return Optional.of(new Outcome.Unknown(e));
        }
    }

    /**
     * The put may have gone into a table that was dropped meanwhile, or into a number that a
     * clean-up had freed.
     */
    private Outcome afterPut(Change change, StagedVersion staged, Manifest next, String key)
            throws IOException {
        long version = next.version();
        Parallel looks = new Parallel();
        Supplier<OptionalLong> latest = looks.ask(table::latestVersion);
        Supplier<Boolean> dropped = looks.ask(() -> wasDroppedMeanwhile(change, next));
        Supplier<Boolean> hasHint = looks.ask(table::hasHint);
        looks.run(table.store());
        if (latest.get().equals(OptionalLong.of(version))) {
            if (dropped.get()) {
                table.store().delete(List.of(key));
                return new Outcome.Unknown(movedOn());
            }
            if (hasHint.get()) {
                table.updateHint(version);
            }
            return new Outcome.Landed(next, true);
        }
        if (isInFreedNumber(change, next) && !isInherited(change, staged, next)) {
            // No reader looks there, and no later version descends from it.
            table.store().delete(List.of(key));
            return refuse(staged, movedOn());
        }
        if (ExpiredVersions.reach(table, version)) {
            // It may have been live for a moment. Either way it has expired, unless someone holds
            // it.
            if (!VersionPin.pinnedVersions(table).contains(version)
                    && !manifests.refs().namedVersions().contains(version)) {
                table.store().delete(List.of(key));
            }
            return new Outcome.Unknown(
                    new CommitConflictException(
                            new IOException(
                                    "Version %d of %s expired while it was being made, so the change may or may not be in the table."
                                            .formatted(version, table))));
        }
        return new Outcome.Landed(next, false);
    }

    /**
     * The clocks of a store's servers can differ a little, so the times count only if the versions
     * agree.
     */
    private boolean isInFreedNumber(Change change, Manifest own) throws IOException {
        Optional<Manifest> successor = manifests.manifest(own.version() + 1);
        Set<String> added = dataFilesAddedBy(change, own);
        if (successor.filter(later -> later.listsAnyOf(added)).isPresent()) {
            return false;
        }
        boolean cleanUpPassed =
                manifests.manifest(own.version() - 1).isEmpty()
                        || successor.isEmpty()
                        || manifests.refs().namedVersions().contains(own.version() - 1);
        return cleanUpPassed && manifests.wasStoredAfterALaterVersion(own.version());
    }

    /**
     * Whether a later version has files of this one. Then the manifest was live once: a client that
     * repeats a request after a lost reply can put it in a second time, after a clean-up.
     */
    private boolean isInherited(Change change, StagedVersion staged, Manifest own)
            throws IOException {
        Set<String> added = dataFilesAddedBy(change, own);
        while (true) {
            // Files are handed on from version to version, so the oldest survivor tells.
            Long later = manifests.list().higher(own.version());
            if (later == null) {
                return false;
            }
            Optional<Manifest> survivor = manifests.manifest(later);
            if (survivor.isPresent()) {
                return survivor.get().listsAnyOf(added) || staged.isNeededBy(survivor.get());
            }
        }
    }

    private Set<String> dataFilesAddedBy(Change change, Manifest own) throws IOException {
        Set<String> added =
                new HashSet<>(
                        manifests
                                .transactionOf(own)
                                .map(TransactionInfo::newFiles)
                                .orElse(Set.of()));
        if (change instanceof Change.UpdateRows update) {
            update.columns().values().forEach(file -> added.add(file.file()));
        }
        return added;
    }

    private void checkUnderstood(Change change) {
        if (change instanceof Change.OnBase onBase) {
            TableRules.checkKnownFlags(table.location(), onBase.base());
        }
        if (change instanceof Change.Restore restore) {
            TableRules.checkKnownFlags(table.location(), restore.target());
        }
    }

    /**
     * A clean-up frees the numbers of old versions, and the conditional put would succeed there. So
     * the last thing before it is to check that the base is still there, and not about to expire.
     */
    private Optional<Naming> namingIfStillPossible(Change change) throws IOException {
        if (change instanceof Change.OnBase onBase) {
            return Rivals.namingIfLive(table, onBase.base());
        }
        return table.exists() ? Optional.empty() : Optional.of(Naming.INVERTED);
    }

    /** Only a drop takes both the base and the transaction file of the version after it. */
    private boolean wasDroppedMeanwhile(Change change, Manifest next) throws IOException {
        Optional<String> transaction = next.transactionFile();
        return change instanceof Change.OnBase onBase
                && transaction.isPresent()
                && table.store().sizes(List.of(transaction.get())).isEmpty()
                && manifests.namingOf(onBase.base()).isEmpty();
    }

    private static Outcome refuse(StagedVersion staged, IOException reason) {
        try {
            staged.discard();
            return new Outcome.Refused(reason);
        } catch (IOException e) {
            e.addSuppressed(reason);
            return new Outcome.Refused(e);
        }
    }

    private CommitConflictException movedOn() {
        return new CommitConflictException(
                new IOException("Another commit to " + table + " came first."));
    }
}

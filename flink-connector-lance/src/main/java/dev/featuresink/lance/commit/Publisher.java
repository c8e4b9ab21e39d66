package dev.featuresink.lance.commit;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.lance.commit.recovery.CommitRecord;
import dev.featuresink.lance.commit.recovery.ExpiredVersions;
import dev.featuresink.lance.commit.recovery.VersionPin;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.ManifestFiles;
import dev.featuresink.lance.format.ManifestFiles.Naming;
import dev.featuresink.lance.format.OperationKind;
import dev.featuresink.lance.format.TableRules;
import dev.featuresink.lance.format.TransactionInfo;
import dev.featuresink.lance.format.VersionChoice;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;

/**
 * Makes a {@link Change} the next version of a table, or not at all.
 *
 * <p>Lance composes the manifest on a copy of the base version. The publisher then puts it into the
 * table, under the condition that the next version's name is free, as Lance itself would. That one
 * request decides: a failure before it is {@link Outcome.Refused}, and a failure in or after it is
 * {@link Outcome.Unknown}. It assumes that the storage's conditional put is atomic, and nothing
 * about other writers.
 */
@Internal
public final class Publisher {
    /** How often an append is moved past other writers before its sink reads the table again. */
    private static final int MOST_REBASES = 20;

    /** How often a statement tries, while other commits keep coming first. */
    private static final int MOST_RACES = 100;

    /** These leave the meaning of new rows as it was, given that the columns stay too. */
    private static final Set<OperationKind> HARMLESS =
            Set.of(
                    OperationKind.APPEND,
                    OperationKind.UPDATE,
                    OperationKind.DELETE,
                    OperationKind.COMPACTION,
                    OperationKind.INDEX,
                    OperationKind.METADATA);

    private final LanceTable table;
    private final ManifestFiles manifests;

    public Publisher(LanceTable table) {
        this.table = table;
        this.manifests = table.manifests();
    }

    /**
     * Publishes a change. A sink's append or overwrite that has lost a race is moved past the
     * winners, if they are harmless to it.
     *
     * @throws UnrecoverableException before anything is written, for a table of a newer Lance
     */
    public Outcome publish(Change change) {
        Change current = change;
        for (int rebases = 0; ; rebases++) {
            Outcome outcome = tryOnce(current);
            if (!outcome.lostARace() || rebases == MOST_REBASES) {
                return outcome;
            }
            try {
                Optional<Change> moved = rebased(current);
                if (moved.isEmpty()) {
                    return outcome;
                }
                current = moved.get();
            } catch (IOException e) {
                return new Outcome.Refused(e);
            }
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

    private Outcome tryOnce(Change change) {
        StagedVersion staged = new StagedVersion(table.store());
        Manifest next;
        String key;
        try {
            checkUnderstood(change);
            next = staged.stage(change);
            key = namingIfStillPossible(change).keyOf(next.version());
        } catch (IOException e) {
            return refuse(staged, e);
        }
        try {
            if (!table.store().putIfAbsent(key, next.content())) {
                // A client that repeats a request after a lost reply meets its own file.
                Optional<byte[]> winner = table.store().read(key);
                if (winner.isEmpty()) {
                    return new Outcome.Unknown(movedOn());
                }
                if (!Arrays.equals(winner.get(), next.content())) {
                    return refuse(staged, movedOn());
                }
            }
            return afterPut(change, staged, next, key);
        } catch (IOException e) {
            return new Outcome.Unknown(e);
        }
    }

    /**
     * The put may have gone into a table that was dropped meanwhile, or into a number that a
     * clean-up had freed.
     */
    private Outcome afterPut(Change change, StagedVersion staged, Manifest next, String key)
            throws IOException {
        long version = next.version();
        if (table.latestVersion().equals(OptionalLong.of(version))) {
            if (wasDroppedMeanwhile(change, next)) {
                table.store().delete(List.of(key));
                return new Outcome.Unknown(movedOn());
            }
            table.updateHint(version);
            return new Outcome.Landed(next, true);
        }
        if (isInFreedNumber(next)) {
            // No reader looks there, and no later version descends from it.
            table.store().delete(List.of(key));
            return refuse(staged, movedOn());
        }
        if (ExpiredVersions.reach(table, version)) {
            // It may have been live for a moment. Either way it has expired, unless someone holds
            // it.
            if (!VersionPin.pinnedVersions(table).contains(version)
                    && !manifests.tags().containsValue(version)) {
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
    private boolean isInFreedNumber(Manifest own) throws IOException {
        Optional<Manifest> successor = manifests.manifest(own.version() + 1);
        Set<String> added =
                manifests.transactionOf(own).map(TransactionInfo::newFiles).orElse(Set.of());
        if (successor.filter(later -> later.listsAnyOf(added)).isPresent()) {
            return false;
        }
        boolean cleanUpPassed =
                manifests.manifest(own.version() - 1).isEmpty()
                        || successor.isEmpty()
                        || manifests.tags().containsValue(own.version() - 1);
        return cleanUpPassed && manifests.wasStoredAfterALaterVersion(own.version());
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
    private Naming namingIfStillPossible(Change change) throws IOException {
        if (!(change instanceof Change.OnBase onBase)) {
            if (table.exists()) {
                throw movedOn();
            }
            return Naming.INVERTED;
        }
        if (ExpiredVersions.reach(table, onBase.base().version())) {
            throw movedOn();
        }
        return manifests.namingOf(onBase.base()).orElseThrow(this::movedOn);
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

    private record Moved(Manifest base, SinkProperties commit) {}

    private Optional<Change> rebased(Change change) throws IOException {
        if (change instanceof Change.Append append) {
            return lastHarmlessAfter(append.base(), append.commit())
                    .map(
                            moved ->
                                    new Change.Append(
                                            moved.base(), append.fragments(), moved.commit()));
        }
        if (change instanceof Change.Overwrite overwrite) {
            return lastHarmlessAfter(overwrite.base(), overwrite.commit())
                    .map(
                            moved ->
                                    new Change.Overwrite(
                                            moved.base(),
                                            overwrite.layout(),
                                            overwrite.rows(),
                                            moved.commit()));
        }
        return Optional.empty();
    }

    /**
     * Follows the versions after the base one by one, and so never steps over a gap that could hide
     * a commit of the same sink. Nothing if one of them is harmful, or if the base is gone.
     */
    private Optional<Moved> lastHarmlessAfter(Manifest base, SinkProperties commit)
            throws IOException {
        Optional<Moved> last = Optional.empty();
        for (Optional<Manifest> rival = manifests.manifest(base.version() + 1);
                rival.isPresent();
                rival = manifests.manifest(rival.get().version() + 1)) {
            Optional<TransactionInfo> made = manifests.transactionOf(rival.get());
            if (made.isEmpty()
                    || !HARMLESS.contains(made.get().operation())
                    || CommitRecord.of(made.get(), commit.record().sinkId()).isPresent()
                    || !rival.get().hasSameLayoutAs(base)) {
                return Optional.empty();
            }
            TableRules.checkWritable(table.location(), rival.get());
            last =
                    Optional.of(
                            new Moved(
                                    rival.get(),
                                    last.map(Moved::commit).orElse(commit).after(made.get())));
        }
        // While the base is there and unexpired, the versions after it are its true successors.
        boolean baseHolds =
                !ExpiredVersions.reach(table, base.version())
                        && manifests.namingOf(base).isPresent();
        return baseHolds ? last : Optional.empty();
    }
}

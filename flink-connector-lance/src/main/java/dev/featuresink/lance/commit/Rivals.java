package dev.featuresink.lance.commit;

import dev.featuresink.common.storage.Parallel;
import dev.featuresink.lance.commit.recovery.CommitRecord;
import dev.featuresink.lance.commit.recovery.ExpiredVersions;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.ManifestFiles;
import dev.featuresink.lance.format.OperationKind;
import dev.featuresink.lance.format.TableRules;
import dev.featuresink.lance.format.TransactionInfo;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** The versions that other writers have made since a sink's commit read its base. */
final class Rivals {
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
    private final Manifest base;
    private Moved moved;

    /** A commit's new base, and its properties on that base. */
    record Moved(Manifest base, SinkProperties commit) {}

    private Rivals(LanceTable table, Manifest base, SinkProperties commit) {
        this.table = table;
        this.manifests = table.manifests();
        this.base = base;
        moved = new Moved(base, commit);
    }

    /**
     * Follows the versions after the base one by one, and so never steps over a gap that could hide
     * a commit of the same sink. Nothing if one of them is harmful, or if the base is gone.
     */
    static Optional<Moved> pass(LanceTable table, Manifest base, SinkProperties commit)
            throws IOException {
        Rivals rivals = new Rivals(table, base, commit);
        List<Long> later =
                LongStream.rangeClosed(base.version() + 1, table.latestVersion().orElse(0))
                        .boxed()
                        .toList();
        return !later.isEmpty()
                        && rivals.manifests.forEach(
                                later,
                                (version, rival) -> rival.isPresent() && rivals.pass(rival.get()))
                        && rivals.baseHolds()
                ? Optional.of(rivals.moved)
                : Optional.empty();
    }

    private boolean pass(Manifest rival) throws IOException {
        Optional<TransactionInfo> made = manifests.transactionOf(rival);
        if (made.isEmpty()
                || !HARMLESS.contains(made.get().operation())
                || CommitRecord.of(made.get(), moved.commit().record().sinkId()).isPresent()
                || !rival.hasSameLayoutAs(base)) {
            return false;
        }
        TableRules.checkWritable(table.location(), rival);
        moved = new Moved(rival, moved.commit().after(made.get()));
        return true;
    }

    /** While the base is there and unexpired, the versions after it are its true successors. */
    private boolean baseHolds() throws IOException {
        return namingIfLive(table, base).isPresent();
    }

    /** How a version is named, unless it is gone or about to expire. */
    static Optional<ManifestFiles.Naming> namingIfLive(LanceTable table, Manifest version)
            throws IOException {
        Parallel checks = new Parallel();
        Supplier<Boolean> expired =
                checks.ask(() -> ExpiredVersions.reach(table, version.version()));
        Supplier<Optional<ManifestFiles.Naming>> naming =
                checks.ask(() -> table.manifests().namingOf(version));
        checks.run(table.store());
        return expired.get() ? Optional.empty() : naming.get();
    }
}

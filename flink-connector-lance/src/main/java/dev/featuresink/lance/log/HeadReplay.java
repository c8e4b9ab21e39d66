package dev.featuresink.lance.log;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/** Finds a sink's head: its newest receipt, brought up to date by the versions after it. */
final class HeadReplay {
    private final TableLocation location;
    private final Versions versions;
    private final Markers markers;
    private final Snapshot latest;
    private final String sinkId;

    /** The head from each version on at which it changed. */
    private final NavigableMap<Long, Head> heads = new TreeMap<>();

    /** The last version that was cleaned up and that no later commit of the sink accounts for. */
    private long gap;

    /** The first version that got past the fence, unless the table was restored to before it. */
    private long breach;

    private long lastRestore;

    HeadReplay(
            TableLocation location,
            Versions versions,
            Markers markers,
            Snapshot latest,
            String sinkId) {
        this.location = location;
        this.versions = versions;
        this.markers = markers;
        this.latest = latest;
        this.sinkId = sinkId;
    }

    /** Returns the head as of the latest version, after writing a receipt if it is news. */
    Head from(Head receipted) throws IOException {
        long receipt = markers.newestReceipt();
        heads.put(receipt, receipted);
        // Without a receipt, nothing of this sink is older than its first intent.
        long start =
                receipt > 0
                        ? receipt
                        : markers.intents().values().stream()
                                .min(Long::compare)
                                .orElse(latest.version());
        for (long version = start + 1; version <= latest.version(); version++) {
            Optional<TransactionInfo> transaction = versions.transaction(version);
            if (transaction.isEmpty()) {
                version =
                        Objects.requireNonNullElse(
                                        versions.list().higher(version), latest.version() + 1)
                                - 1;
                gap = version;
            } else {
                apply(version, transaction.get());
            }
        }
        if (breach > 0) {
            throw new UnrecoverableException(
                    "Version %d of table %s was made by a stalled committer, after a clean-up had erased the commits that would have stopped it, so rows are doubled. Restore the table to version %d and start the job again from its newest checkpoint."
                            .formatted(breach, location, breach - 1));
        }
        Head head = gap > 0 ? resolveIntents() : head();
        if (!head.equals(receipted)) {
            markers.writeReceipt(head, latest.version(), latest.manifest().time());
            markers.prune(lastRestore);
        }
        return head;
    }

    private Head head() {
        return heads.lastEntry().getValue();
    }

    private void apply(long version, TransactionInfo transaction) throws IOException {
        Optional<CommitRecord> commit = CommitRecord.of(transaction, sinkId);
        if (transaction.restoredVersion().isPresent()) {
            long target = transaction.restoredVersion().getAsLong();
            Map.Entry<Long, Head> known = heads.floorEntry(target);
            heads.put(
                    version,
                    head().restoredTo(known == null ? headAsOf(target) : known.getValue()));
            breach = target < breach ? 0 : breach;
            lastRestore = version;
        } else if (commit.isPresent()) {
            if (!isInLiveHistory(version, transaction)) {
                gap = version;
            } else if (missedACommit(commit.get())) {
                breach = breach > 0 ? breach : version;
            } else {
                heads.put(version, commit.get().head());
                gap = 0;
            }
        }
    }

    /**
     * A commit that stalls through a clean-up can land in a version number that the clean-up freed,
     * and that later versions don't descend from.
     */
    private boolean isInLiveHistory(long version, TransactionInfo transaction) throws IOException {
        if (version == latest.version()) {
            return true;
        }
        Optional<Manifest> own = versions.manifest(version);
        Optional<Manifest> next = versions.manifest(version + 1);
        if (own.isEmpty() || next.isEmpty()) {
            return false;
        }
        boolean addedFiles = !transaction.newFiles().isEmpty();
        if (next.get().listsAnyOf(transaction.newFiles())) {
            return true;
        }
        boolean changesRows = addedFiles || transaction.operation() != Commit.Operation.APPEND;
        return next.get().time().isAfter(own.get().time())
                && (!addedFiles
                        || versions.transaction(version + 1)
                                .filter(TransactionInfo::mayDropFiles)
                                .isPresent())
                && (!changesRows || noCleanUpHasReached(version));
    }

    /**
     * A clean-up that freed a version's number has also taken the one before, unless that is
     * tagged.
     */
    private boolean noCleanUpHasReached(long version) throws IOException {
        return version == 1
                || (versions.manifest(version - 1).isPresent()
                        && !versions.tags().containsValue(version - 1));
    }

    /** Lance checks only surviving versions for conflicts, so a tag can open the fence. */
    private boolean missedACommit(CommitRecord commit) {
        Head head = head();
        CommitId previous = commit.previous();
        return head.contains(commit.id())
                || (previous == null
                        ? head.lastWithRows() != null
                        : head.contains(previous) && !head.hasOnlyEmptyCommitsAfter(previous));
    }

    private Head headAsOf(long target) throws IOException {
        long version = target;
        while (version > 0) {
            Optional<Marker> receipt = markers.receipt(version);
            if (receipt.isPresent()) {
                return receipt.get().head();
            }
            Optional<TransactionInfo> transaction = versions.transaction(version);
            if (transaction.isEmpty()) {
                return Head.UNKNOWN;
            }
            Optional<CommitRecord> commit = CommitRecord.of(transaction.get(), sinkId);
            if (commit.isPresent()) {
                return commit.get().head();
            }
            version = Math.min(transaction.get().restoredVersion().orElse(version), version - 1);
        }
        return Head.EMPTY;
    }

    /** At most one commit can hide in a gap, as no committer goes on without a receipt. */
    private Head resolveIntents() throws IOException {
        String doubtful = null;
        for (Map.Entry<String, Long> listed : markers.intents().entrySet()) {
            Optional<Marker> intent =
                    listed.getValue() < gap ? markers.read(listed.getKey()) : Optional.empty();
            if (intent.isEmpty() || !Objects.equals(intent.get().previous(), head().last())) {
                continue;
            }
            Head next = intent.get().head();
            if (latest.manifest().listsAnyOf(intent.get().files())) {
                return next;
            }
            // An empty commit does no harm if it is made again.
            if (Objects.equals(next.last(), next.lastWithRows())) {
                doubtful = listed.getKey();
            }
        }
        if (doubtful == null) {
            return head();
        }
        if (markers.haveChanged()) {
            throw Markers.movedOn();
        }
        throw new UnrecoverableException(
                "It can't be known whether the sink's last commit reached table %s: it has no receipt, and a clean-up has erased the versions that would tell. If the table lacks that checkpoint's rows, delete %s. If it has them, copy that file to %s. Then start the job again from its newest checkpoint."
                        .formatted(
                                location,
                                location.resolve(doubtful),
                                location.resolve(markers.receiptKey(latest.version()))));
    }
}

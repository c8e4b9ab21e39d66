package dev.featuresink.zarr.commit;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.zarr.staging.Drops;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One commit. Creating its file decides the commit, and its plan then makes it visible.
 *
 * @param writers the recent sinks of the store, the last to commit last
 * @param unsealed the grid rows that wait for their time step to be sealed
 */
record LogEntry(long version, List<Writer> writers, @Nullable Unsealed unsealed, Plan plan) {
    static final VersionedJson<LogEntry> JSON =
            new VersionedJson<>("zarr-commit", 1, LogEntry.class);

    /** How many sinks an entry remembers, which bounds its size. */
    private static final int MEMORY = 100;

    /**
     * What the store knows of one sink.
     *
     * @param since the version of the first commit of its latest run
     * @param last the version of its last commit
     * @param displaced whether another sink has taken its unsealed rows
     */
    record Writer(
            String sinkId,
            Head head,
            String run,
            long since,
            long last,
            boolean displaced,
            Drops drops) {
        Writer displace() {
            return new Writer(sinkId, head, run, since, last, true, drops);
        }
    }

    /**
     * A sorted run of cells in the staging area.
     *
     * @param signature that of the layout in which they are encoded
     * @param heldUntil the time that the watermark must pass to seal them all
     */
    record Unsealed(String sinkId, PendingFile run, String signature, long heldUntil) {}

    /** The state of a store that no sink has written, or that was emptied by hand. */
    static LogEntry blank(long version) {
        return new LogEntry(version, List.of(), null, Plan.NOTHING);
    }

    Optional<Writer> writer(String sinkId) {
        return writers.stream().filter(writer -> writer.sinkId().equals(sinkId)).findFirst();
    }

    /** The entry that follows this one. */
    LogEntry next(
            Committable committable, Head head, Drops drops, @Nullable Unsealed held, Plan moves) {
        String sinkId = committable.sinkId();
        Optional<Writer> before = writer(sinkId);
        List<Writer> all = new ArrayList<>();
        for (Writer other : writers) {
            if (!other.sinkId().equals(sinkId)) {
                boolean robbed = unsealed != null && unsealed.sinkId().equals(other.sinkId());
                all.add(robbed ? other.displace() : other);
            }
        }
        all.add(
                new Writer(
                        sinkId,
                        head,
                        committable.run(),
                        before.filter(known -> known.run().equals(committable.run()))
                                .map(Writer::since)
                                .orElse(version + 1),
                        version + 1,
                        false,
                        before.map(Writer::drops).orElse(Drops.NONE).plus(drops)));
        return new LogEntry(
                version + 1,
                List.copyOf(all.subList(Math.max(0, all.size() - MEMORY), all.size())),
                held,
                moves);
    }
}

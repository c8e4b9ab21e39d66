package dev.featuresink.common.protocol;

import dev.featuresink.common.WriteMode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Merges the writers' reports into one committable for each checkpoint. Each committable names the
 * previous one as its parent, so they form a chain.
 *
 * <p>An instance serves one <i>attempt</i>, which lasts from a start of the aggregator to its next
 * failover. A <i>run</i> is one submission of the job, with all its attempts. <i>Orphans</i> are
 * files that failed attempts have left and that no checkpoint holds.
 */
@Internal
public final class Chain {
    /** Lists the names of the sink's files, committed or not, that start with a prefix. */
    public interface FileLister {
        Collection<String> list(String prefix) throws IOException;
    }

    private final String attempt = Tokens.random();
    private final WriteMode mode;
    private final String jobId;
    private final long restoredCheckpoint;
    private final FileLister lister;
    private final Predicate<EventTime> commitsWithoutRows;
    private final List<WriterReport> reports = new ArrayList<>();
    private @Nullable ChainState state;
    private long sequence;
    private long watermark = Long.MIN_VALUE;
    private long sentWatermark = Long.MIN_VALUE;
    private long finiteWatermark = EventTime.NONE;

    /** Starts an attempt; a fresh job has no state, and 0 as its checkpoint. */
    public Chain(
            WriteMode mode,
            String jobId,
            @Nullable ChainState restored,
            long restoredCheckpoint,
            FileLister lister,
            Predicate<EventTime> commitsWithoutRows) {
        this.mode = mode;
        this.jobId = jobId;
        this.state = restored;
        this.restoredCheckpoint = restoredCheckpoint;
        this.lister = lister;
        this.commitsWithoutRows = commitsWithoutRows;
    }

    public void add(WriterReport report) {
        reports.add(report);
    }

    /** Notes the watermark that all writers have reached. */
    public void advance(long writersWatermark) {
        watermark = writersWatermark;
        if (writersWatermark != Long.MAX_VALUE) {
            finiteWatermark = Math.max(finiteWatermark, writersWatermark);
        }
    }

    public Optional<ChainState> state() {
        return Optional.ofNullable(state);
    }

    /**
     * Turns the reports so far into a committable. Every writer must have reported, which holds at
     * an aligned barrier.
     *
     * <p>A checkpoint without rows gives no committable, with four exceptions. An attempt's first
     * committable fences off older attempts, and carries the orphans. An overwrite must happen even
     * if the input ends empty. And a later watermark may release rows that the table holds back, or
     * be a time that the format must record. Skipped rows, too, are kept only by a commit.
     */
    public Optional<Committable> seal(long checkpointId, boolean endOfInput) throws IOException {
        if (reports.isEmpty()) {
            return Optional.empty();
        }
        String run = reports.get(0).run();
        boolean hasRows = reports.stream().anyMatch(report -> !report.group().files().isEmpty());
        boolean overwriteToCome =
                state == null ? mode == WriteMode.OVERWRITE : state.overwriteToCome();
        boolean overwrite = overwriteToCome && (hasRows || endOfInput);
        boolean waits = overwriteToCome && !overwrite;
        long recorded = state == null ? EventTime.NONE : state.recordedWatermark();
        // Until the overwrite, the table holds rows of which this watermark says nothing.
        EventTime eventTime =
                new EventTime(recorded, waits ? recorded : Math.max(recorded, finiteWatermark));
        long reached = endOfInput ? Long.MAX_VALUE : watermark;
        long heldUntil = heldUntil();
        boolean releases = heldUntil != WriterReport.NOT_HELD && reached > sentWatermark;
        if (sequence > 0
                && !hasRows
                && reports.stream().allMatch(report -> report.badRows().isEmpty())
                && !overwrite
                && !releases
                && !commitsWithoutRows.test(eventTime)) {
            reports.clear();
            return Optional.empty();
        }
        Set<String> found = new TreeSet<>(state == null ? List.of() : state.orphansToCome());
        if (sequence == 0) {
            found.addAll(findOrphans(run));
        }
        // A stalled overwrite can still land after an empty commit, and its files may be among
        // these orphans. So deleting them waits until this attempt has overwritten the table.
        List<String> orphans = waits ? List.of() : List.copyOf(found);
        Committable committable =
                new Committable(
                        state == null ? run : state.sinkId(),
                        run,
                        new CommitId(attempt, ++sequence),
                        state == null ? null : state.last(),
                        overwrite,
                        endOfInput,
                        reached,
                        eventTime,
                        groupByLayout(),
                        orphans,
                        jobId,
                        checkpointId);
        state =
                new ChainState(
                        committable.sinkId(),
                        run,
                        committable.id(),
                        waits,
                        waits ? List.copyOf(found) : List.of(),
                        reached > heldUntil ? WriterReport.NOT_HELD : heldUntil,
                        eventTime.reached());
        sentWatermark = reached;
        reports.clear();
        return Optional.of(committable);
    }

    private long heldUntil() {
        return reports.stream()
                .mapToLong(WriterReport::heldUntil)
                .reduce(state == null ? WriterReport.NOT_HELD : state.heldUntil(), Math::max);
    }

    private List<FileGroup> groupByLayout() {
        Map<String, List<PendingFile>> files = new LinkedHashMap<>();
        for (WriterReport report : reports) {
            files.computeIfAbsent(report.group().layout(), layout -> new ArrayList<>())
                    .addAll(report.group().files());
        }
        return files.entrySet().stream()
                .map(group -> new FileGroup(group.getKey(), List.copyOf(group.getValue())))
                .toList();
    }

    /**
     * Lists the files that dead writers opened after the restored checkpoint. Earlier files must
     * stay: they are either pending in that checkpoint or committed.
     */
    private List<String> findOrphans(String run) throws IOException {
        Set<String> liveWriters =
                reports.stream().map(WriterReport::writer).collect(Collectors.toSet());
        Set<String> runs = new TreeSet<>(List.of(run, state == null ? run : state.run()));
        List<String> orphans = new ArrayList<>();
        for (String owner : runs) {
            for (String name : lister.list(FileOrigin.prefixOf(owner))) {
                FileOrigin.of(name)
                        .filter(origin -> origin.checkpoint() >= restoredCheckpoint)
                        .filter(origin -> !liveWriters.contains(origin.writer()))
                        .ifPresent(origin -> orphans.add(name));
            }
        }
        return orphans;
    }
}

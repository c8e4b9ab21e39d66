package dev.featuresink.common.faults;

import dev.featuresink.common.protocol.Chain;
import dev.featuresink.common.protocol.ChainState;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One run of a sink without Flink: the real writers, chain and committer, called directly. */
final class ModelJob {
    /** A committable with the rows that it adds, and all rows of its job's history up to it. */
    record Sealed(Committable committable, List<Long> rows, List<Long> rowsSoFar) {}

    /** What a checkpoint holds. */
    record State(long id, @Nullable ChainState chain, List<Sealed> pending, List<Long> rowsSoFar) {
        static final State FRESH = new State(0, null, List.of(), List.of());
    }

    private final class Writer {
        final String token = Tokens.random();
        final FormatWriter files;
        long opened;

        Writer() throws IOException {
            files = format.openWriter(() -> new FileOrigin(run, lastBarrier, token).stem(opened++));
        }
    }

    private final String run = Tokens.random();
    private final SinkFormat format;
    private final RowConverter<Long> converter;
    private final CommitPolicy policy;
    private final List<Writer> writers = new ArrayList<>();
    private final List<Long> rows = new ArrayList<>();
    private final List<Long> rowsSoFar = new ArrayList<>();
    private final List<Sealed> pending = new ArrayList<>();
    private Chain chain;
    private long checkpoints;
    private long lastBarrier;

    ModelJob(SinkFormat format, RowConverter<Long> converter, CommitPolicy policy) {
        this.format = format;
        this.converter = converter;
        this.policy = policy;
    }

    /** Kills the attempt, if any, and starts one that has yet to commit what was pending. */
    void restart(State from, int parallelism) throws IOException {
        kill();
        checkpoints = Math.max(checkpoints, from.id());
        lastBarrier = from.id();
        rows.clear();
        rowsSoFar.clear();
        rowsSoFar.addAll(from.rowsSoFar());
        pending.clear();
        pending.addAll(from.pending());
        chain =
                new Chain(
                        policy.mode(),
                        run,
                        from.chain(),
                        from.id(),
                        prefix -> {
                            try (CommitTarget target = format.openTarget(format.openStore())) {
                                return target.listFiles(prefix);
                            }
                        },
                        format::commitsWithoutRows);
        for (int i = 0; i < parallelism; i++) {
            writers.add(new Writer());
        }
    }

    void kill() throws IOException {
        for (Writer writer : writers) {
            writer.files.close();
        }
        writers.clear();
    }

    void write(long id) throws IOException {
        writers.get((int) (id % writers.size())).files.write(converter.toRowData(id));
        rows.add(id);
        rowsSoFar.add(id);
    }

    State barrier(boolean endOfInput) throws IOException {
        for (Writer writer : writers) {
            chain.add(
                    new WriterReport(
                            run,
                            writer.token,
                            new FileGroup(writer.files.layout(), writer.files.finishFiles()),
                            writer.files.heldUntil()));
        }
        lastBarrier = ++checkpoints;
        chain.seal(lastBarrier, endOfInput)
                .ifPresent(
                        committable ->
                                pending.add(
                                        new Sealed(
                                                committable,
                                                List.copyOf(rows),
                                                List.copyOf(rowsSoFar))));
        rows.clear();
        return new State(
                lastBarrier,
                chain.state().orElseThrow(),
                List.copyOf(pending),
                List.copyOf(rowsSoFar));
    }

    /** The committer's work for all that is pending, which may outlive this attempt. */
    Faults.Fault takeCommits(Consumer<Sealed> done) {
        List<Sealed> due = List.copyOf(pending);
        pending.clear();
        return () -> {
            try (CommitTarget target = format.openTarget(format.openStore())) {
                for (Sealed each : due) {
                    new CommitDriver(target, policy).commit(each.committable());
                    done.accept(each);
                }
            }
        };
    }
}

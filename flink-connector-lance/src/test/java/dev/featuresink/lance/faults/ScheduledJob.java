package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** A sink in a {@link RivalSchedule}, which knows what each version of the table may hold. */
abstract class ScheduledJob implements AutoCloseable {
    final DirectJob job;
    private final LanceFormat format;

    /** The last checkpoint, until a committer has seen it through. */
    private Committable pending;

    private String stop;

    ScheduledJob(LanceFormat format) throws IOException {
        this.format = format;
        job = new DirectJob(format, WriteMode.APPEND);
    }

    /** Writes the next checkpoint's changes. */
    abstract void write(Random random) throws IOException;

    /** Each version holds whole checkpoints, each once. */
    abstract void checkVersion(List<Map<String, Object>> rows);

    /** After a commit that has succeeded, nothing is missing. */
    abstract void checkLatest(List<Map<String, Object>> rows);

    /**
     * Commits the next checkpoint. If the last one is still pending, it is delivered again, as
     * after a failover. Its first committer may then be dead, or only stalled.
     */
    Interleaving.Action nextCommit(Random random) throws IOException {
        if (pending == null) {
            write(random);
            pending = job.barrier();
        }
        Committable committable = pending;
        return store -> {
            try (CommitTarget target = format.openTarget(store)) {
                new CommitDriver(target, new CommitPolicy(WriteMode.APPEND, OnRewind.FAIL, 0))
                        .commit(committable);
                pending = pending == committable ? null : pending;
            } catch (UnrecoverableException e) {
                // Only a rollback may stop a job. A stalled committer may have repeated a part of
                // what it undid, and an undone upsert's key files are gone.
                assertThat(e.getMessage())
                        .containsAnyOf("was restored", "has moved past", "missing or damaged");
                stop = e.getMessage();
            }
        };
    }

    boolean hasStopped() {
        return stop != null;
    }

    boolean hasPending() {
        return pending != null;
    }

    @Override
    public void close() throws IOException {
        job.close();
    }
}

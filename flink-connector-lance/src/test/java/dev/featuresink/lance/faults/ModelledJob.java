package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/**
 * A sink that appends or upserts ids of its own, with the rows that each of its checkpoints leaves.
 */
final class ModelledJob implements AutoCloseable {
    static final String COLUMNS = "id BIGINT, v BIGINT";
    private static final long IDS = 1000;

    private final long firstId;
    private final boolean upserts;
    private final LanceFormat format;
    private final DirectJob job;
    private final List<Map<Long, Long>> states = new ArrayList<>(List.of(Map.of()));

    /** The last checkpoint, until a committer has seen it through. */
    private Committable pending;

    private String stop;

    ModelledJob(TableLocation table, int number, boolean upserts) throws IOException {
        this.firstId = number * IDS;
        this.upserts = upserts;
        LayoutRequest request = new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), null);
        format =
                new LanceFormat(
                        TableLoader.of(table),
                        request,
                        DirectJob.LIMITS,
                        upserts ? new PrimaryKey(request.rowType(), List.of("id")) : null);
        job = new DirectJob(format, WriteMode.APPEND);
    }

    /**
     * Commits the next checkpoint. If the last one is still pending, it is delivered again, as
     * after a failover. Its first committer may then be dead, or only stalled.
     */
    Interleaving.Action nextCommit(Random random) throws IOException {
        if (pending == null) {
            pending = checkpoint(random);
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

    private Committable checkpoint(Random random) throws IOException {
        Map<Long, Long> rows = new TreeMap<>(states.get(states.size() - 1));
        long value = states.size();
        for (int changes = 2; changes > 0; changes--) {
            long id = firstId + (upserts ? random.nextInt(4) : rows.size());
            job.put(id, value);
            rows.put(id, value);
        }
        states.add(rows);
        return job.barrier();
    }

    boolean hasStopped() {
        return stop != null;
    }

    boolean hasPending() {
        return pending != null;
    }

    /** Each version holds whole checkpoints, with no row twice. */
    void checkVersion(List<Map<String, Object>> rows) {
        assertThat(states).as("the job's checkpoints").contains(ownOf(rows));
    }

    /** After a commit that has succeeded, nothing is missing. */
    void checkLatest(List<Map<String, Object>> rows) {
        assertThat(ownOf(rows)).isEqualTo(states.get(states.size() - 1));
    }

    private Map<Long, Long> ownOf(List<Map<String, Object>> rows) {
        Map<Long, Long> own = new TreeMap<>();
        for (Map<String, Object> row : rows) {
            long id = (Long) row.get("id");
            if (id >= firstId && id < firstId + IDS) {
                assertThat(own.put(id, (Long) row.get("v"))).as("a second row of %d", id).isNull();
            }
        }
        return own;
    }

    @Override
    public void close() throws IOException {
        job.close();
    }
}

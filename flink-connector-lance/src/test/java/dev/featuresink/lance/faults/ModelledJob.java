package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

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
final class ModelledJob extends ScheduledJob {
    static final String COLUMNS = "id BIGINT, v BIGINT";
    private static final long IDS = 1000;

    private final long firstId;
    private final boolean upserts;

    private final List<Map<Long, Long>> states = new ArrayList<>(List.of(Map.of()));

    ModelledJob(TableLocation table, int number, boolean upserts) throws IOException {
        super(formatOf(table, upserts));
        this.firstId = number * IDS;
        this.upserts = upserts;
    }

    private static LanceFormat formatOf(TableLocation table, boolean upserts) {
        LayoutRequest request = new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), null);
        return new LanceFormat(
                TableLoader.of(table),
                request,
                DirectJob.LIMITS,
                upserts ? new PrimaryKey(request.rowType(), List.of("id")) : null);
    }

    @Override
    void write(Random random) throws IOException {
        Map<Long, Long> rows = new TreeMap<>(states.get(states.size() - 1));
        long value = states.size();
        for (int changes = 2; changes > 0; changes--) {
            long id = firstId + (upserts ? random.nextInt(4) : rows.size());
            job.put(id, value);
            rows.put(id, value);
        }
        states.add(rows);
    }

    @Override
    void checkVersion(List<Map<String, Object>> rows) {
        assertThat(states).as("the job's checkpoints").contains(ownOf(rows));
    }

    @Override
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
}

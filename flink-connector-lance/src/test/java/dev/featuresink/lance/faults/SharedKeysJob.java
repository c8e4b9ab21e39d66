package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.MergeRules;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * One of several sinks that merge changes into the same few keys. Each also keeps the number of its
 * last checkpoint under keys of its own. From those numbers follows what the shared rows of a
 * version must hold.
 *
 * <p>A backfill beside them sets the column {@code filled} to the key.
 */
final class SharedKeysJob extends ScheduledJob {
    static final String COLUMNS = "id BIGINT, v BIGINT, w BIGINT, turn BIGINT, filled BIGINT";
    private static final int SHARED_KEYS = 3;

    private final MergeRules.Engine engine;
    private final List<SharedKeysJob> all;
    private final int number;
    private final List<List<Change>> checkpoints = new ArrayList<>();

    /** No two changes have the same turn or the same value. Each sets one of two columns. */
    private record Change(long id, long value, boolean setsW, long turn) {}

    /** The job adds itself to {@code all}. */
    SharedKeysJob(TableLocation table, MergeRules.Engine engine, List<SharedKeysJob> all)
            throws IOException {
        super(
                DirectJob.merging(
                        table,
                        new PrimaryKey(AllTypes.rowType(COLUMNS), List.of("id")),
                        DirectJob.LIMITS,
                        optionsOf(engine)));
        this.engine = engine;
        this.all = all;
        number = all.size();
        all.add(this);
    }

    private static String[] optionsOf(MergeRules.Engine engine) {
        String rules =
                switch (engine) {
                    case DEDUPLICATE -> " sequence.field=turn";
                    case PARTIAL_UPDATE ->
                            " fields.turn.sequence-group=v"
                                    + " fields.w.aggregate-function=last_non_null_value";
                    case AGGREGATION ->
                            " fields.v.aggregate-function=sum fields.w.aggregate-function=sum"
                                    + " fields.turn.aggregate-function=max";
                    case FIRST_ROW -> "";
                };
        return ("merge-engine=" + engine + rules).split(" ");
    }

    private long markerOf(int checkpoint) {
        return 1000L * (number + 1) + checkpoint;
    }

    @Override
    void write(Random random) throws IOException {
        List<Change> changes = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            long unique = 2 * markerOf(checkpoints.size()) + i;
            Change change =
                    new Change(
                            random.nextInt(SHARED_KEYS),
                            unique,
                            random.nextBoolean(),
                            random.nextInt(9) * 100_000L + unique);
            job.put(
                    change.id(),
                    change.value(),
                    change.setsW() ? change.value() : null,
                    change.turn(),
                    null);
            changes.add(change);
        }
        job.put(markerOf(checkpoints.size()), 1L, null, 0L, null);
        checkpoints.add(changes);
    }

    /** How many of its checkpoints a version holds. */
    private int checkpointsIn(Map<Object, Map<String, Object>> rows) {
        int count =
                (int)
                        IntStream.range(0, checkpoints.size())
                                .filter(i -> rows.containsKey(markerOf(i)))
                                .count();
        IntStream.range(0, count)
                .forEach(i -> assertThat(rows.get(markerOf(i))).containsEntry("v", 1L));
        return count;
    }

    /** Throws if a key has two rows. */
    private static Map<Object, Map<String, Object>> byKey(List<Map<String, Object>> rows) {
        return rows.stream().collect(Collectors.toMap(row -> row.get("id"), row -> row));
    }

    @Override
    void checkVersion(List<Map<String, Object>> version) {
        Map<Object, Map<String, Object>> rows = byKey(version);
        Map<Long, List<Change>> landed =
                all.stream()
                        .flatMap(
                                each ->
                                        each
                                                .checkpoints
                                                .subList(0, each.checkpointsIn(rows))
                                                .stream())
                        .flatMap(List::stream)
                        .collect(Collectors.groupingBy(Change::id));
        for (long id = 0; id < SHARED_KEYS; id++) {
            assertThat(rows.containsKey(id)).isEqualTo(landed.containsKey(id));
        }
        landed.forEach((id, changes) -> checkRow(rows.get(id), changes));
    }

    private void checkRow(Map<String, Object> row, List<Change> changes) {
        Change newest = Collections.max(changes, Comparator.comparingLong(Change::turn));
        List<Long> ofW = changes.stream().filter(Change::setsW).map(Change::value).toList();
        assertThat(row.get("filled")).isIn(null, row.get("id"));
        switch (engine) {
            case DEDUPLICATE ->
                    assertThat(row)
                            .containsEntry("v", newest.value())
                            .containsEntry("w", newest.setsW() ? newest.value() : null);
            case PARTIAL_UPDATE -> {
                assertThat(row).containsEntry("v", newest.value());
                assertThat(row.get("w")).isIn(ofW.isEmpty() ? Collections.singleton(null) : ofW);
            }
            case AGGREGATION ->
                    assertThat(row)
                            .containsEntry("v", changes.stream().mapToLong(Change::value).sum())
                            .containsEntry("w", ofW.stream().reduce(Long::sum).orElse(null))
                            .containsEntry("turn", newest.turn());
            // It is some job's first change of the key.
            case FIRST_ROW ->
                    assertThat(row.get("v"))
                            .isIn(
                                    changes.stream()
                                            .collect(
                                                    Collectors.toMap(
                                                            change -> change.value() / 2000,
                                                            Change::value,
                                                            Math::min))
                                            .values());
        }
    }

    @Override
    void checkLatest(List<Map<String, Object>> rows) {
        assertThat(checkpointsIn(byKey(rows))).isEqualTo(checkpoints.size());
    }
}

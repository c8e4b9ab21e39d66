package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.UpdateRecord;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.lance.compaction.CompactionOptions;

/**
 * Random statements against a model, with rivals between their reads and their commits. {@code
 * -Dupdate.seeds=500} runs more of them.
 */
class UpdateModelTest {
    private static final String COLUMNS =
            "id BIGINT NOT NULL, n BIGINT NOT NULL, name STRING, v ARRAY<FLOAT>";
    private static final int STEPS = 40;

    @TempDir Path table;

    /** Each write makes a row with a new stamp, and values that no row has had. */
    private record Row(long id, long n, String name, List<Float> v, long stamp) {
        @Override
        public String toString() {
            return Arrays.asList(id, n, name, v).toString();
        }
    }

    /** {@code change} gives null for a DELETE. */
    private record Running(DirectUpdate statement, List<Row> matched, UnaryOperator<Row> change) {}

    private final Map<Long, Row> model = new HashMap<>();
    private final List<Running> running = new ArrayList<>();
    private Random random;
    private long stamps;
    private long nextId;
    private long changed;

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("update.seeds", 3));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void everyUnchangedRowGetsItsUpdateAndNoOtherDoes(long seed) throws Exception {
        random = new Random(seed);
        FileFormat format = FileFormat.values()[(int) (seed % FileFormat.values().length)];
        try (DirectJob upserts =
                        DirectJob.of(
                                DirectJob.at(table),
                                new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), format),
                                DirectJob.LIMITS,
                                "id");
                DirectJob appends =
                        DirectJob.of(
                                DirectJob.at(table),
                                new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), format),
                                DirectJob.LIMITS)) {
            append(appends);
            for (int step = 0; step < STEPS || !running.isEmpty(); step++) {
                switch (step < STEPS ? random.nextInt(12) : 11) {
                    case 0, 1 -> append(appends);
                    case 2, 3 -> upsert(upserts);
                    case 4 -> deleteWithLance();
                    case 5 ->
                            Tables.compact(
                                    table,
                                    new CompactionRules(2, 1, 20 + random.nextInt(100), 1 << 30));
                    case 6 -> compactWithLance();
                    case 7, 8, 9 -> start();
                    default -> commit();
                }
                assertThat(Tables.rows(table))
                        .as("step %d", step)
                        .containsExactlyInAnyOrderElementsOf(
                                model.values().stream().map(Row::toString).toList());
            }
        }
        assertThat(changed).isPositive();
        Tables.assertSoundWithoutOrphans(table);
    }

    private void put(DirectJob job, long id) throws IOException {
        long stamp = ++stamps;
        job.put(id, stamp, "r" + stamp, stamp % 3 == 0 ? null : new float[] {stamp});
        model.put(
                id,
                new Row(
                        id,
                        stamp,
                        "r" + stamp,
                        stamp % 3 == 0 ? null : List.of((float) stamp),
                        stamp));
    }

    private void append(DirectJob job) throws Exception {
        for (int i = 5 + random.nextInt(20); i > 0; i--) {
            put(job, nextId++);
        }
        job.commit();
    }

    private void upsert(DirectJob job) throws Exception {
        for (int i = 1 + random.nextInt(8); i > 0; i--) {
            long id = random.nextLong(nextId);
            if (random.nextInt(3) == 0) {
                job.delete(id, null, null, null);
                model.remove(id);
            } else {
                put(job, id);
            }
        }
        job.commit();
    }

    private void deleteWithLance() {
        long from = random.nextLong(nextId);
        Tables.withLance(
                table, dataset -> dataset.delete("id >= %d AND id < %d".formatted(from, from + 4)));
        model.keySet().removeIf(id -> id >= from && id < from + 4);
    }

    private void compactWithLance() {
        CompactionOptions options =
                CompactionOptions.builder()
                        .withTargetRowsPerFragment(20 + random.nextInt(60))
                        .build();
        Tables.withLance(table, dataset -> dataset.compact(options));
    }

    private void start() throws IOException {
        int kind = random.nextInt(4);
        int every = kind == 0 ? 7 : 1 + random.nextInt(4);
        int remainder = random.nextInt(every);
        long stamp = ++stamps;
        String mark = "u" + stamp;
        Predicate<RowData> matches = row -> row.getLong(0) % every == remainder;
        List<Row> matched =
                model.values().stream().filter(row -> row.id() % every == remainder).toList();
        TableLocation at = DirectJob.at(table);
        running.add(
                switch (kind) {
                    case 0 ->
                            new Running(
                                    DirectUpdate.delete(at, COLUMNS, matches),
                                    matched,
                                    row -> null);
                    case 1 ->
                            new Running(
                                    DirectUpdate.update(
                                            at,
                                            COLUMNS,
                                            "n BIGINT",
                                            row ->
                                                    matches.test(row)
                                                            ? GenericRowData.of(
                                                                    row.getLong(1) + 1000 * stamp)
                                                            : null),
                                    matched,
                                    row ->
                                            new Row(
                                                    row.id(),
                                                    row.n() + 1000 * stamp,
                                                    row.name(),
                                                    row.v(),
                                                    stamp));
                    case 2 ->
                            new Running(
                                    DirectUpdate.update(
                                            at,
                                            COLUMNS,
                                            "name STRING",
                                            row ->
                                                    matches.test(row)
                                                            ? GenericRowData.of(
                                                                    StringData.fromString(
                                                                            row.getString(2)
                                                                                    + mark))
                                                            : null),
                                    matched,
                                    row ->
                                            new Row(
                                                    row.id(),
                                                    row.n(),
                                                    row.name() + mark,
                                                    row.v(),
                                                    stamp));
                    default ->
                            new Running(
                                    DirectUpdate.update(
                                            at,
                                            COLUMNS,
                                            "v ARRAY<FLOAT>, n BIGINT",
                                            row ->
                                                    matches.test(row)
                                                            ? GenericRowData.of(
                                                                    new GenericArrayData(
                                                                            new float[] {
                                                                                row.getLong(0),
                                                                                stamp
                                                                            }),
                                                                    row.getLong(1) + 1000 * stamp)
                                                            : null),
                                    matched,
                                    row ->
                                            new Row(
                                                    row.id(),
                                                    row.n() + 1000 * stamp,
                                                    row.name(),
                                                    List.of((float) row.id(), (float) stamp),
                                                    stamp));
                });
    }

    private void commit() throws Exception {
        if (running.isEmpty()) {
            return;
        }
        Running next = running.remove(random.nextInt(running.size()));
        List<Row> unchanged =
                next.matched().stream().filter(row -> row.equals(model.get(row.id()))).toList();
        unchanged.forEach(row -> model.compute(row.id(), (id, old) -> next.change().apply(row)));
        changed += unchanged.size();

        UpdateRecord result = next.statement().commit();

        assertThat(result.changed()).isEqualTo(unchanged.size());
        assertThat(result.skipped()).isEqualTo(next.matched().size() - unchanged.size());
        if (random.nextInt(4) == 0) {
            long version = Tables.latest(table).version();
            assertThat(next.statement().commit()).isEqualTo(result);
            assertThat(Tables.latest(table).version()).isEqualTo(version);
        }
    }
}

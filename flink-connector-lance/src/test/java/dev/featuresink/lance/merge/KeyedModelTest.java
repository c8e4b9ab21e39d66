package dev.featuresink.lance.merge;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Expiry;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.upsert.KeySpace;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.lance.compaction.CompactionOptions;

/**
 * Several jobs with several writers change the same keys, against a model after every commit.
 * Between a barrier and its commit come other jobs, later barriers, compactions, clean-ups,
 * deletes, backfills and rollbacks. {@code -Dkeyed.seeds=200} runs more seeds.
 */
class KeyedModelTest {
    private static final PrimaryKey KEY =
            new PrimaryKey(AllTypes.rowType(ModelledEngine.COLUMNS), List.of("id"));
    private static final int STEPS = 40;

    @TempDir Path directory;

    private final Map<Long, List<Long>> model = new HashMap<>();
    private final List<Job> jobs = new ArrayList<>();
    private LanceTestTable outside;
    private ModelledEngine engine;
    private Random random;
    private int keys;

    private record Change(long id, List<Long> values, boolean deletes) {}

    private record Checkpoint(Committable committable, List<Change> changes) {}

    private final class Job implements AutoCloseable {
        final Deque<Checkpoint> pending = new ArrayDeque<>();
        final LanceFormat format;
        final DirectJob direct;

        Job() throws IOException {
            // A small buffer makes several merges in a checkpoint, and a small heap makes keys
            // spill.
            WriteLimits limits =
                    new WriteLimits(
                            random.nextBoolean() ? 20 : 1000,
                            1L << 30,
                            random.nextBoolean() ? 32 << 10 : 8 << 20);
            format = DirectJob.merging(outside.location(), KEY, limits, engine.options());
            direct =
                    DirectJob.routed(
                            format,
                            KEY,
                            1 + random.nextInt(3),
                            new KeySpace(directory, random.nextBoolean() ? 16 : 1024));
        }

        void barrier() throws IOException {
            List<Change> changes = new ArrayList<>();
            for (int left = 1 + random.nextInt(random.nextBoolean() ? 3 : 250); left > 0; left--) {
                Change change =
                        new Change(
                                random.nextInt(keys),
                                Arrays.asList(random.nextLong(50), value(), value()),
                                random.nextInt(6) == 0);
                direct.write(
                        GenericRowData.ofKind(
                                change.deletes() ? RowKind.DELETE : RowKind.INSERT,
                                change.id(),
                                change.values().get(0),
                                change.values().get(1),
                                change.values().get(2)));
                changes.add(change);
                if (random.nextInt(200) == 0) {
                    direct.abortCheckpoint();
                }
            }
            direct.barrierIfAny()
                    .ifPresent(committable -> pending.add(new Checkpoint(committable, changes)));
        }

        /** With each try, the rival may commit just before it. */
        void commit(Job rival) throws Exception {
            Checkpoint next = pending.remove();
            ObjectStore store =
                    Hooks.around(
                            format.openStore(),
                            call -> {
                                if (call.startsWith("putIfAbsent _versions")
                                        && rival != this
                                        && !rival.pending.isEmpty()
                                        && outside.version() > 0
                                        && random.nextBoolean()) {
                                    assertThatCode(() -> rival.commit(rival))
                                            .doesNotThrowAnyException();
                                }
                            },
                            call -> {});
            try (CommitTarget target = format.openTarget(store)) {
                new CommitDriver(target, new CommitPolicy(WriteMode.APPEND, OnRewind.FAIL, 0))
                        .commit(next.committable());
            }
            next.changes()
                    .forEach(
                            change ->
                                    model.compute(
                                            change.id(),
                                            (id, row) ->
                                                    engine.apply(
                                                            row,
                                                            change.values(),
                                                            change.deletes())));
            check();
        }

        @Override
        public void close() throws Exception {
            while (!pending.isEmpty()) {
                commit(this);
            }
            direct.close();
        }
    }

    static Stream<Arguments> cases() {
        return LongStream.range(
                        Long.getLong("seed", 0),
                        Long.getLong("seed", 0) + Long.getLong("keyed.seeds", 2))
                .boxed()
                .flatMap(
                        seed ->
                                Stream.of(ModelledEngine.values())
                                        .map(engine -> Arguments.of(engine, seed)));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void everyVersionEqualsTheModel(ModelledEngine chosen, long seed) throws Exception {
        engine = chosen;
        random = new Random(new SplittableRandom(seed * 10 + engine.ordinal()).nextLong());
        keys = seed % 2 == 0 ? 200 : 8;
        outside = new LanceTestTable(directory);
        jobs.addAll(List.of(new Job(), new Job()));
        for (int step = 0; step < STEPS; step++) {
            int number = random.nextInt(jobs.size());
            Job job = jobs.get(number);
            int choice = random.nextInt(outside.version() == 0 ? 15 : 22);
            if (choice == 0) {
                // The new writers start while the old ones' checkpoints are still to be committed.
                jobs.set(number, new Job());
                job.close();
            } else if (choice < 7 || (choice < 15 && job.pending.isEmpty())) {
                job.barrier();
            } else if (choice < 15) {
                job.commit(jobs.get(1 - number));
            } else {
                interfere(choice - 15);
                check();
            }
        }
        for (Job job : jobs) {
            job.close();
        }
        try (LanceTable table = TableLoader.of(outside.location()).load()) {
            assertThat(new Audit(table).orphans())
                    .extracting(Audit.Orphan::path)
                    .noneMatch(path -> path.matches("data/(flink|merged)-.*"));
        }
    }

    private Long value() {
        return random.nextInt(3) == 0 ? null : random.nextLong(1000);
    }

    private void interfere(int how) throws Exception {
        long remainder = random.nextInt(5);
        try (LanceTable table = TableLoader.of(outside.location()).load()) {
            switch (how) {
                case 0 ->
                        outside.change(
                                dataset -> dataset.compact(CompactionOptions.builder().build()));
                case 1 ->
                        new Compactor(table, new CompactionRules(2, 10, 100, 1 << 30)).compactAll();
                case 2 -> new Expiry(table).expire(new Retention(Duration.ZERO, 1));
                case 3 -> {
                    outside.change(dataset -> dataset.delete("id % 5 = " + remainder));
                    model.keySet().removeIf(id -> id % 5 == remainder);
                }
                case 4 -> {
                    // Rows go and come back, and a writer may look in between.
                    long version = outside.version();
                    outside.change(dataset -> dataset.delete("id % 5 <> " + remainder));
                    jobs.get(0).barrier();
                    outside.restore(version);
                }
                default -> {
                    DirectUpdate.update(
                                    outside.location(),
                                    ModelledEngine.COLUMNS,
                                    "b BIGINT",
                                    row ->
                                            row.getLong(0) % 5 == remainder
                                                    ? GenericRowData.of(-remainder)
                                                    : null)
                            .commit();
                    model.replaceAll(
                            (id, row) ->
                                    id % 5 == remainder
                                            ? Arrays.asList(row.get(0), row.get(1), -remainder)
                                            : row);
                }
            }
        }
    }

    private void check() {
        assertThat(
                        LanceTables.rows(outside.uri()).stream()
                                .map(
                                        row ->
                                                row.get("id")
                                                        + "="
                                                        + Arrays.asList(
                                                                row.get("time"),
                                                                row.get("a"),
                                                                row.get("b")))
                                .sorted()
                                .toList())
                .isEqualTo(model.entrySet().stream().map(Object::toString).sorted().toList());
    }
}

package dev.featuresink.lance.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.commit.recovery.VersionPin;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The subtasks of a job's maintenance each look after some of the indexes. */
class IndexSharingTest {
    private static final List<IndexSpec> INDEXES =
            List.of(
                    new IndexSpec("id", IndexSpec.Kind.BTREE, null),
                    new IndexSpec("part", IndexSpec.Kind.BITMAP, null),
                    new IndexSpec("text", IndexSpec.Kind.FULL_TEXT, null));

    @TempDir Path directory;
    private final List<AutoCloseable> opened = new ArrayList<>();
    private MaintenancePlan plan;
    private LanceTable table;
    private DirectJob job;
    private long rows;

    @BeforeEach
    void open() throws IOException {
        TableLoader loader = TableLoader.of(DirectJob.at(directory));
        plan =
                new MaintenancePlan(
                        loader, Duration.ZERO, null, INDEXES, 1, new Retention(Duration.ZERO, 1));
        table = loader.load();
        job = DirectJob.of(loader.location(), "id BIGINT, part BIGINT, text STRING");
        opened.addAll(List.of(job, table));
    }

    @AfterEach
    void close() throws Exception {
        IOUtils.closeAll(opened);
    }

    private long append() throws Exception {
        for (long end = rows + 100; rows < end; rows++) {
            job.put(rows, rows % 10, rows % 4 == 0 ? "red fox" : "fox red");
        }
        return job.commit();
    }

    private Maintenance subtask(int index, int count, Hooks.Hook before) throws IOException {
        ObjectStore store = Hooks.around(plan.loader().location().openStore(), before, call -> {});
        opened.add(store);
        return new Maintenance(plan, plan.loader().loadOn(store), index, count);
    }

    @Test
    void subtasksBuildDifferentIndexesAtOnceAndPylanceFindsEveryRow() throws Exception {
        List<Maintenance> subtasks = new ArrayList<>();
        List<Callable<Object>> rounds = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            Maintenance subtask = subtask(i, 3, call -> {});
            subtasks.add(subtask);
            rounds.add(
                    () -> {
                        subtask.round(() -> false);
                        return subtask;
                    });
        }
        ExecutorService threads = Executors.newFixedThreadPool(3);
        opened.add(threads::shutdownNow);
        for (int round = 0; round < 3; round++) {
            append();
            for (Future<Object> done : threads.invokeAll(rounds)) {
                done.get();
            }
        }

        assertThat(subtasks).map(Maintenance::indexUpdates).containsExactly(3L, 3L, 3L);
        assertThat(VersionPin.pinnedVersions(table)).isEmpty();
        assertThat(
                        Python.run(
                                """
                                import sys, lance
                                table = lance.dataset(sys.argv[1])
                                print(sorted((index["name"], len(index["fragment_ids"])) for index in table.list_indices()),
                                      table.count_rows("id >= 50"), table.count_rows("part = 3"),
                                      table.to_table(full_text_query=lance.query.PhraseQuery("red fox", "text"), filter="id >= 100", prefilter=True).num_rows)
                                """,
                                directory.toString()))
                .isEqualToIgnoringNewLines(
                        "[('id_idx', 3), ('part_idx', 3), ('text_idx', 3)] 250 30 50");
    }

    @Test
    void expiryKeepsTheVersionsThatAreMadeDuringABuild() throws Exception {
        append();
        long start = append();
        Maintenance first = subtask(0, 4, call -> {});
        AtomicBoolean overtaken = new AtomicBoolean();
        subtask(
                        3,
                        4,
                        call -> {
                            // The builder reads the note of purges between its pin and its build.
                            if (call.contains("purge.json") && !overtaken.getAndSet(true)) {
                                assertThatCode(
                                                () -> {
                                                    append();
                                                    append();
                                                    first.round(() -> false);
                                                })
                                        .doesNotThrowAnyException();
                            }
                        })
                .round(() -> false);
        assertThat(overtaken).isTrue();
        assertThat(table.versions()).containsExactly(start, start + 1, start + 2, start + 3);

        first.round(() -> false);
        assertThat(table.versions()).containsExactly(start + 3);
    }

    @Test
    void aRestartedSubtaskReleasesThePinOfItsCrash() throws Exception {
        append();
        assertThat(VersionPin.take(table, table.find(VersionChoice.LATEST), "index1")).isPresent();
        subtask(1, 9, call -> {}).round(() -> false);
        assertThat(VersionPin.pinnedVersions(table)).isEmpty();
    }
}

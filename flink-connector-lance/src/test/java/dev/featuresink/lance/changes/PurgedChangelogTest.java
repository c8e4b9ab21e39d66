package dev.featuresink.lance.changes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Purge;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PurgedChangelogTest {

    @Test
    void streamThatCatchesUpWithinTheGraceSeesNothingOfAPurge(@TempDir Path table)
            throws Exception {
        try (DirectJob job =
                        DirectJob.of(DirectJob.at(table), "id BIGINT NOT NULL, v STRING", "id");
                LanceTable stored = Sources.open(table)) {
            job.put(1L, "a").put(2L, "b").commit();
            LanceSource source =
                    Sources.following(table, "scan.changelog=upsert").setPrimaryKey("id").build();
            try (LaneRun run = new LaneRun(source, 1)) {
                Sources.catchUp(run, table);
                job.delete(2L, null).commit();
                ObjectStore waiting =
                        Hooks.around(
                                stored.store(),
                                call -> {},
                                call -> {
                                    if (call.equals("put _flink/purge.json")) {
                                        Sources.catchUp(run, table);
                                    }
                                });
                new Purge(
                                TableLoader.of(stored.location()).loadOn(waiting),
                                new CompactionRules(2, 1, 1 << 20, 1 << 30))
                        .run(Duration.ofMillis(1));
                assertThat(stored.versions()).hasSize(1);
                job.put(3L, "c").commit();

                assertThat(Sources.texts(Sources.catchUp(run, table).emitted()))
                        .containsExactly("+I 1 a", "+I 2 b", "-D 2 b", "+I 3 c");
            }
        }
    }
}

package dev.featuresink.lance.maintenance;

import static dev.featuresink.common.faults.Ledger.all;
import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.faults.Faults;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Maintenance never takes what a version needs, whatever runs beside it or fails in it. */
class MaintenanceRacesTest {
    private static final CompactionRules RULES = new CompactionRules(4, 25, 1 << 20, 1 << 30);
    private static final Retention ONLY_THE_LATEST = new Retention(Duration.ZERO, 1);

    private LanceTestTable outside;
    private TableLoader loader;
    private LanceTable table;
    private DirectJob job;
    private boolean struck;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        outside = new LanceTestTable(directory);
        loader = TableLoader.of(outside.location());
        table = loader.load();
        job = DirectJob.of(outside.location(), "id BIGINT, negated BIGINT", "id");
    }

    @AfterEach
    void close() throws IOException {
        job.close();
    }

    private DirectJob put(long from, long to) throws Exception {
        for (long id = from; id < to; id++) {
            job.put(id, -id);
        }
        return job;
    }

    private Hooks.Hook once(String call, Faults.Fault fault) {
        return made -> {
            if (!struck && made.startsWith(call)) {
                struck = true;
                fault.strike();
            }
        };
    }

    private ObjectStore before(String call, Faults.Fault fault) {
        return Hooks.around(table.store(), once(call, fault), made -> {});
    }

    private ObjectStore losingTheReplyTo(String call) {
        return Hooks.around(
                table.store(),
                made -> {},
                once(
                        call,
                        () -> {
                            throw new IOException("not found");
                        }));
    }

    private void commit(Committable committable, ObjectStore store) throws Exception {
        LayoutRequest columns =
                new LayoutRequest(AllTypes.rowType("id BIGINT, negated BIGINT"), Map.of(), null);
        try (CommitTarget target =
                new LanceFormat(loader, columns, DirectJob.LIMITS, null).openTarget(store)) {
            new CommitDriver(target, new CommitPolicy(WriteMode.APPEND, OnRewind.FAIL, 0))
                    .commit(committable);
        }
    }

    /** Reads every version with Lance's scanner, and returns the latest one's ids. */
    private List<Long> idsAfterTheFault() {
        assertThat(struck).as("the fault has struck").isTrue();
        List<List<Long>> history = outside.history();
        return history.get(history.size() - 1).stream().sorted().toList();
    }

    @Test
    void compactionKeepsItsFilesWhenAFailureFollowsItsManifest() throws Exception {
        put(0, 5).commit();
        put(5, 10).commit();

        assertThatThrownBy(
                        () ->
                                new Compactor(
                                                loader.loadOn(
                                                        losingTheReplyTo("putIfAbsent _versions")),
                                                RULES)
                                        .compactAll())
                .isInstanceOf(IOException.class);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 10));
        assertThat(outside.version()).isEqualTo(3);
    }

    @Test
    void upsertKeepsItsDeletionFilesWhenAFailureFollowsItsManifest() throws Exception {
        put(0, 5).commit();
        Committable pending = put(3, 8).barrier();

        assertThatThrownBy(() -> commit(pending, losingTheReplyTo("putIfAbsent _versions")))
                .isInstanceOf(IOException.class);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 8));
        assertThat(job.commit(pending)).isEqualTo(2);
    }

    /**
     * The manifest lands, and it and its successor expire. The repeated request then finds the
     * number free.
     */
    private ObjectStore repeatingTheManifestLate() {
        return Hooks.repeating(
                table.store(),
                key -> {
                    if (struck || !key.startsWith("_versions")) {
                        return false;
                    }
                    struck = true;
                    try (DirectJob rival =
                            DirectJob.of(outside.location(), "id BIGINT, negated BIGINT")) {
                        rival.put(100L, -100L).commit();
                        rival.put(101L, -101L).commit();
                    }
                    new Expiry(table).expire(ONLY_THE_LATEST);
                    // The storage's clock must have moved on.
                    Thread.sleep(20);
                    return true;
                });
    }

    @Test
    void compactionKeepsItsFilesWhenItsManifestIsSentAgainAfterItHasExpired() throws Exception {
        put(0, 5).commit();
        put(5, 10).commit();
        new Compactor(loader.loadOn(repeatingTheManifestLate()), RULES).compactAll();
        assertThat(idsAfterTheFault()).isEqualTo(all(ids(0, 10), ids(100, 102)));
    }

    @Test
    void upsertKeepsItsDeletionFilesWhenItsManifestIsSentAgainAfterItHasExpired() throws Exception {
        put(0, 5).commit();
        commit(put(3, 8).barrier(), repeatingTheManifestLate());
        assertThat(idsAfterTheFault()).isEqualTo(all(ids(0, 8), ids(100, 102)));
    }

    private void writeThreeVersionsOfOtherFiles() throws Exception {
        for (int i = 0; i < 3; i++) {
            put(0, 5 + i).commit();
        }
    }

    @Test
    void aVersionThatIsBeingRestoredDoesNotExpire() throws Exception {
        writeThreeVersionsOfOtherFiles();
        ObjectStore racing =
                before("putIfAbsent _versions", () -> new Expiry(table).expire(ONLY_THE_LATEST));

        assertThat(OldVersions.restore(loader.loadOn(racing), VersionChoice.of(1))).isEqualTo(4);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 5));
    }

    @Test
    void aVersionThatIsExpiringCannotBeRestoredOrTagged() throws Exception {
        writeThreeVersionsOfOtherFiles();
        ObjectStore racing =
                before(
                        "delete [_versions",
                        () -> {
                            assertThatThrownBy(
                                            () -> OldVersions.restore(table, VersionChoice.of(1)))
                                    .hasMessageContaining(
                                            "Version 1 of table " + table + " has expired");
                            assertThatThrownBy(
                                            () ->
                                                    OldVersions.tag(
                                                            table, VersionChoice.of(2), "late"))
                                    .hasMessageContaining("has expired");
                        });

        assertThat(new Expiry(loader.loadOn(racing)).expire(ONLY_THE_LATEST)).isEqualTo(2);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 7));
        assertThat(table.manifests().tags()).isEmpty();
    }

    @Test
    void aTagThatCameBeforeTheAnnouncementKeepsItsVersion() throws Exception {
        writeThreeVersionsOfOtherFiles();
        ObjectStore racing =
                before(
                        "put _flink/expired",
                        () -> OldVersions.tag(table, VersionChoice.of(1), "early"));

        new Expiry(loader.loadOn(racing)).expire(ONLY_THE_LATEST);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 7));
        assertThat(outside.history().get(0)).isEqualTo(ids(0, 5));
    }

    @Test
    void anotherProgramsRestoreKeepsItsFiles() throws Exception {
        writeThreeVersionsOfOtherFiles();
        ObjectStore racing = before("delete [_versions", () -> outside.restore(1));

        new Expiry(loader.loadOn(racing)).expire(ONLY_THE_LATEST);

        assertThat(idsAfterTheFault()).isEqualTo(ids(0, 5));
    }

    /** Each of the rival's commits replaces the one before, and then only the last survives. */
    private void rivalCommitsAndExpires() throws Exception {
        try (DirectJob rival =
                DirectJob.of(outside.location(), "id BIGINT, negated BIGINT", "id")) {
            for (int i = 0; i < 4; i++) {
                rival.put(100L, -100L).commit();
            }
        }
        new Compactor(table, RULES).compactAll();
        assertThat(new Expiry(table).expire(ONLY_THE_LATEST)).isGreaterThan(4);
    }

    @Test
    void aJobRecoversThoughItsBaseExpiredBeforeItsIntent() throws Exception {
        put(0, 5).commit();
        Committable pending = put(3, 8).barrier();
        ObjectStore crashing =
                Hooks.around(
                        before("put _flink", this::rivalCommitsAndExpires),
                        made -> {},
                        made -> {
                            if (made.contains("/intent-")) {
                                throw new IllegalStateException("crash");
                            }
                        });
        assertThatThrownBy(() -> commit(pending, crashing)).hasMessage("crash");

        job.commit(pending);

        assertThat(idsAfterTheFault()).isEqualTo(all(ids(0, 8), ids(100, 101)));
    }

    @Test
    void aCommitWithoutAReceiptNeitherBlocksExpiryNorIsRepeated() throws Exception {
        put(0, 5).commit();
        Committable pending = put(3, 8).barrier();
        assertThatThrownBy(() -> commit(pending, losingTheReplyTo("putIfAbsent _versions")))
                .isInstanceOf(IOException.class);
        rivalCommitsAndExpires();
        long version = outside.version();

        assertThat(job.commit(pending)).isEqualTo(version);

        assertThat(idsAfterTheFault()).isEqualTo(all(ids(0, 8), ids(100, 101)));
    }

    @Test
    void aRequestThatLandsInAFreedNumberIsMadeAgainAndKeepsItsFiles() throws Exception {
        put(0, 5).commit();
        Committable pending = put(3, 8).barrier();
        ObjectStore crashing =
                Hooks.around(
                        before("putIfAbsent _versions", this::rivalCommitsAndExpires),
                        made -> {},
                        made -> {
                            if (made.startsWith("putIfAbsent _versions")) {
                                throw new IllegalStateException("crash");
                            }
                        });
        assertThatThrownBy(() -> commit(pending, crashing)).hasMessage("crash");
        assertThat(table.versions()).contains(2L);

        assertThat(new Expiry(table).expire(ONLY_THE_LATEST)).isEqualTo(1);
        job.commit(pending);

        assertThat(idsAfterTheFault()).isEqualTo(all(ids(0, 8), ids(100, 101)));
    }

    @Test
    void aCommitThatIsRepeatedAfterARollbackKeepsItsFilesOrStops() throws Exception {
        put(0, 5).commit();
        try (DirectJob appending = DirectJob.of(outside.location(), "id BIGINT, negated BIGINT")) {
            Committable undone = appending.put(5L, -5L).barrier();
            appending.commit(undone);
            OldVersions.restore(table, VersionChoice.of(1));

            commit(
                    undone,
                    before(
                            "putIfAbsent _versions",
                            () -> new Expiry(table).expire(ONLY_THE_LATEST)));
            assertThat(idsAfterTheFault()).isEqualTo(ids(0, 6));

            OldVersions.restore(table, VersionChoice.of(3));
            struck = false;
            ObjectStore racing =
                    before(
                            "delete [_transactions",
                            () ->
                                    assertThatThrownBy(() -> appending.commit(undone))
                                            .hasMessageContaining("have expired"));
            new Expiry(loader.loadOn(racing)).expire(ONLY_THE_LATEST);
            assertThat(idsAfterTheFault()).isEqualTo(ids(0, 5));
        }
    }

    @Test
    void aCommitDoesNotRunTheTablesOwnCleanUp() throws Exception {
        put(0, 5).commit();
        Map<String, String> eager =
                Map.of("lance.auto_cleanup.interval", "1", "lance.auto_cleanup.older_than", "0s");
        outside.change(dataset -> dataset.updateConfig(eager));
        List<Long> before = LanceTables.versions(outside.uri());

        put(3, 8).commit();
        try (DirectJob appending = DirectJob.of(outside.location(), "id BIGINT, negated BIGINT")) {
            appending.put(20L, -20L).commit();
        }
        new Compactor(table, RULES).compactAll();
        OldVersions.restore(table, VersionChoice.of(3));

        assertThat(LanceTables.versions(outside.uri()))
                .containsAll(before)
                .endsWith(3L, 4L, 5L, 6L);
        outside.append(ids(30, 31));
        assertThat(LanceTables.versions(outside.uri()))
                .as("after Lance's own commit")
                .doesNotContain(2L);
    }
}

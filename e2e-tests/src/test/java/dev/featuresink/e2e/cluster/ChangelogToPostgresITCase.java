package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import dev.featuresink.e2e.cluster.fixture.Await;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.Feed;
import dev.featuresink.e2e.cluster.fixture.FileFeed;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.Job;
import dev.featuresink.e2e.cluster.fixture.PostgresServer;
import dev.featuresink.lance.testing.LanceTables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * One job upserts a Lance table, and another follows its changelog into PostgreSQL.
 *
 * <p>Event n of the feed belongs to the key n % 1000. A key's row holds its last event and its
 * count of events, and is deleted while the last event is a multiple of 3. So every round of events
 * inserts, updates and deletes a third of its keys each. The copies are compared before a key's
 * next event, which would hide a lost change.
 */
@Tag("cluster")
class ChangelogToPostgresITCase {
    private static final int KEYS = 1000;
    private static final int ROUND = 450;
    private static final String COLUMNS = "id BIGINT, last_event BIGINT, events BIGINT";
    private static final String KEYED_COLUMNS = COLUMNS + ", PRIMARY KEY (id) NOT ENFORCED";
    private static final String WRITE =
            """
            INSERT INTO features
            SELECT MOD(n, %1$d), MAX(n), COUNT(*) FROM feed
            GROUP BY MOD(n, %1$d) HAVING MOD(MAX(n), 3) <> 0
            """
                    .formatted(KEYS);
    private static final String FOLLOW =
            """
            INSERT INTO online SELECT * FROM features /*+ OPTIONS(
              'scan.changelog' = 'upsert',
              'scan.parallelism' = '2',
              'continuous.discovery-interval' = '100 ms') */
            """;

    private final LanceConnector lance = new LanceConnector();
    private PostgresServer postgres;
    private FlinkCluster cluster;
    private Feed feed;
    private Path table;
    private Job writer;
    private Job follower;

    @BeforeEach
    void startServers(@TempDir Path directory) throws Exception {
        postgres = PostgresServer.startIn(directory.resolve("postgres"));
        postgres.run("CREATE TABLE online (%s, PRIMARY KEY (id))".formatted(COLUMNS));
        List<Path> lib = new ArrayList<>(lance.bundles());
        lib.addAll(PostgresServer.connectorJars());
        cluster =
                FlinkCluster.startIn(
                        directory.resolve("flink"), ClusterSuite.LATEST_FLINK, lib, Map.of());
        feed = new FileFeed(directory.resolve("feed"));
        table = directory.resolve("features.lance");

        cluster.sql().createTable("feed", "n BIGINT NOT NULL", feed.tableOptions());
        cluster.sql()
                .createTable(
                        "features",
                        KEYED_COLUMNS,
                        Map.of(
                                "connector", "lance",
                                "path", table.toString(),
                                "write.max-rows-per-file", "50"));
        // Without a timer, the last changes wait in the JDBC sink's buffer, where a kill loses
        // them.
        Map<String, String> online = new HashMap<>(postgres.tableOptions("online"));
        online.put("sink.buffer-flush.interval", "0");
        online.put("sink.buffer-flush.max-rows", "128");
        cluster.sql().createTable("online", KEYED_COLUMNS, online);
    }

    @AfterEach
    void stopServers() throws Exception {
        IOUtils.closeAll(cluster, postgres);
    }

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES) // Nine JVMs start, which is slow on a busy host.
    void postgresEqualsTheTableAfterKillsOfBothJobs() throws Exception {
        // Each job fills a TaskManager, and a kill takes the older of the two.
        writer = cluster.sql().submit(WRITE);
        writer.awaitRunning();
        cluster.startTaskManager();
        feed.send(KEYS);
        commit();
        follower = cluster.sql().submit(FOLLOW);
        awaitEqualCopy();
        cluster.archiveClassesOf(cluster.busyTaskManager());

        killTheWritersTaskManager();
        killTheFollowersTaskManager();
        killTheJobManager();

        cluster.sql().stopWithSavepoint(writer);
        cluster.sql().stopWithSavepoint(follower);
        assertThat(postgresRows())
                .isEqualTo(pylanceRows())
                .isEqualTo(expectedRows())
                .hasSizeBetween(KEYS * 2 / 3, KEYS * 2 / 3 + 1);
    }

    private void killTheWritersTaskManager() throws Exception {
        writeUncommittedRound();
        cluster.killTaskManager();
        Await.until("the writer's failover", () -> writer.restores() > 0);
        commit();
        awaitEqualCopy();
        assertThat(follower.restores()).isZero();
    }

    private void killTheFollowersTaskManager() throws Exception {
        copyPartOfARound();
        cluster.killTaskManager();
        feed.send(ROUND);
        commit();
        Await.until("the follower's failover", () -> follower.restores() > 0);
        awaitEqualCopy();
    }

    private void killTheJobManager() throws Exception {
        copyPartOfARound();
        writeUncommittedRound();
        cluster.killJobManager();
        cluster.restart();

        // The writer goes first: a follower that began anew would miss this round's deletes.
        writer = cluster.sql().resume(WRITE, cluster.retainedCheckpoint(writer));
        commit();
        follower = cluster.sql().resume(FOLLOW, cluster.retainedCheckpoint(follower));
        awaitEqualCopy();
        assertThat(writer.restores()).isOne();
        assertThat(follower.restores()).isOne();
    }

    /** Leaves the writer with files that no checkpoint holds. */
    private void writeUncommittedRound() throws Exception {
        Destination destination = Destination.local(table);
        Set<String> before = lance.uncommittedFiles(destination);
        feed.send(ROUND);
        Await.until(
                "a file in no checkpoint",
                () -> !before.containsAll(lance.uncommittedFiles(destination)));
    }

    /** Leaves a round's changes partly in PostgreSQL, and in none of the follower's checkpoints. */
    private void copyPartOfARound() throws Exception {
        List<String> before = postgresRows();
        feed.send(ROUND);
        commit();
        Await.until("a change in PostgreSQL", () -> !postgresRows().equals(before));
        assertThat(postgresRows()).isNotEqualTo(expectedRows());
    }

    /** Takes checkpoints of the writer until the table has every event. */
    private void commit() throws Exception {
        Await.until(
                "the table to have " + feed.sent() + " events",
                () -> {
                    writer.checkpoint();
                    return tableHasCaughtUp();
                });
    }

    /** Each key's last event is among the last thousand, so a stale row has an earlier one. */
    private boolean tableHasCaughtUp() throws Exception {
        long rows = expectedRows().size();
        String stale = "last_event < " + (feed.sent() - KEYS);
        return lance.rowCount(Destination.local(table)) == rows
                && LanceTables.with(table.toString(), Map.of(), data -> data.countRows(stale)) == 0;
    }

    /** Takes checkpoints of the follower, which flush its sink, until PostgreSQL has caught up. */
    private void awaitEqualCopy() throws Exception {
        Await.until(
                "PostgreSQL to equal the table after " + feed.sent() + " events",
                () -> {
                    follower.checkpoint();
                    return postgresRows().equals(expectedRows());
                });
    }

    private List<String> expectedRows() {
        return LongStream.range(0, KEYS)
                .map(id -> id + (feed.sent() - 1 - id) / KEYS * KEYS)
                .filter(last -> last % 3 != 0)
                .mapToObj(last -> last % KEYS + "," + last + "," + (last / KEYS + 1))
                .toList();
    }

    private List<String> postgresRows() throws Exception {
        return postgres.run("SELECT * FROM online ORDER BY id");
    }

    private List<String> pylanceRows() throws Exception {
        return Python.run(
                        """
                        import sys, lance
                        for row in lance.dataset(sys.argv[1]).to_table().sort_by("id").to_pylist():
                            print(*row.values(), sep=",")
                        """,
                        table.toString())
                .lines()
                .toList();
    }
}

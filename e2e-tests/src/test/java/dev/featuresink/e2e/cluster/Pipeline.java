package dev.featuresink.e2e.cluster;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.e2e.cluster.fixture.Await;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.Feed;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.Job;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A SQL job from a feed to a table. Checkpoints are triggered by hand, so that a kill finds rows
 * both in the table and in files that no checkpoint holds.
 */
final class Pipeline {
    static final String INSERT = insert("features", "feed");
    private static final int BATCH = 3 * Connector.ROWS_PER_FILE + 50;

    private final FlinkCluster cluster;
    private final Connector connector;
    private final Feed feed;
    private final Destination table;
    private @Nullable Job job;
    private String statement;

    /** Declares the tables {@code feed} and {@code features}. */
    Pipeline(FlinkCluster cluster, Connector connector, Feed feed, Destination table)
            throws Exception {
        this.cluster = cluster;
        this.connector = connector;
        this.feed = feed;
        this.table = table;
        statement = connector.insert();
        cluster.sql().createTable("feed", connector.feedColumns(), feed.tableOptions());
        connector.declare(cluster.sql(), "features", table);
    }

    static String insert(String table, String source) {
        return "INSERT INTO %s SELECT id, ARRAY[CAST(id AS FLOAT), CAST(-id AS FLOAT)] FROM %s"
                .formatted(table, source);
    }

    /** Runs the job by another statement than the connector's. */
    void use(String other) {
        statement = other;
    }

    void submit() throws Exception {
        job = cluster.sql().submit(statement);
    }

    void resume(Path state) throws Exception {
        job = cluster.sql().resume(statement, state);
        job.awaitRunning();
        assertThat(job.restores()).isEqualTo(1);
    }

    void resumeFromRetainedCheckpoint() throws Exception {
        cluster.restart();
        job = cluster.sql().resume(statement, cluster.retainedCheckpoint(job()));
    }

    Job job() {
        return requireNonNull(job, "not submitted yet");
    }

    /** Sends rows, and takes checkpoints until the table has all that were ever sent. */
    void commitMore() throws Exception {
        feed.send(BATCH);
        Await.until(
                feed.sent() + " rows",
                () -> {
                    job().checkpoint();
                    return connector.rowCount(table) >= connector.visibleOf(feed.sent());
                });
    }

    /** Kills the TaskManager in mid-stream, and checks that the job recovers. */
    void survivesTaskManagerKill() throws Exception {
        Set<String> orphans = writeUncommittedFiles();
        int restores = job().restores();
        cluster.killTaskManager();
        Await.until("a failover", () -> job().restores() > restores);
        recovers(orphans);
    }

    /** Kills the JobManager in mid-stream, and checks that a new job takes over. */
    void survivesJobManagerKill() throws Exception {
        Set<String> orphans = writeUncommittedFiles();
        cluster.killJobManager();
        resumeFromRetainedCheckpoint();
        recovers(orphans);
    }

    private Set<String> writeUncommittedFiles() throws Exception {
        commitMore();
        Await.until("the commit's end", () -> connector.uncommittedFiles(table).isEmpty());
        long committed = connector.visibleOf(feed.sent());
        feed.send(BATCH);
        Await.until("a file in no checkpoint", () -> !connector.uncommittedFiles(table).isEmpty());
        assertThat(connector.rowCount(table)).isEqualTo(committed);
        return connector.uncommittedFiles(table);
    }

    private void recovers(Set<String> orphans) throws Exception {
        commitMore();
        Await.until(
                "the deletion of " + orphans,
                () -> Collections.disjoint(connector.uncommittedFiles(table), orphans));
    }

    /** Stops the job, and returns its savepoint. */
    Path stop() throws Exception {
        return cluster.sql().stopWithSavepoint(job());
    }

    /**
     * Stops the job, checks that the table has each row once and no orphan, and returns the
     * savepoint.
     */
    Path stopAndCheck() throws Exception {
        Path savepoint = stop();
        check(connector.visibleOf(feed.sent()));
        return savepoint;
    }

    /** Ends the job for good, which makes every row visible, and checks the table. */
    void drainAndCheck() throws Exception {
        cluster.sql().drain(job());
        check(feed.sent());
    }

    private void check(long rows) throws Exception {
        assertThat(Tally.of(connector.ids(table), rows)).isEqualTo(Tally.EXACT);
        assertThat(connector.uncommittedFiles(table)).isEmpty();
    }
}

package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.e2e.cluster.fixture.Await;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.Feed;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.KafkaFeed;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Kills a cluster's processes at random moments while a job writes from Kafka to a local table. No
 * build runs it unless asked to: {@code -Dtest=KillSoak}, with {@code -Dsoak.kills}, {@code
 * -Dsoak.seed}, and {@code -Dsoak.minutes} to stop killing after that time.
 */
class KillSoak {
    private static final Pattern COMMIT =
            Pattern.compile(
                    "(Committed|Had already committed) checkpoint (\\d+) .* (\\d+) orphans"
                            + " deleted");
    private static final Pattern RESTORE =
            Pattern.compile("Restoring job \\w+ from (?:Checkpoint|Savepoint) (\\d+)");

    private final int kills = Integer.getInteger("soak.kills", 200);
    private final Duration limit = Duration.ofMinutes(Long.getLong("soak.minutes", 600));
    private final long seed = Long.getLong("soak.seed", 1);
    private final Random random = new Random(seed);
    private final LanceConnector connector = new LanceConnector();
    private final Map<Kill, Integer> done = new EnumMap<>(Kill.class);

    private enum Kill {
        TASK_MANAGER,
        TASK_MANAGER_IN_RECOVERY,
        JOB_MANAGER
    }

    @Test
    @Timeout(value = 12, unit = TimeUnit.HOURS)
    void randomKillsLoseAndDoubleNothing(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory)
            throws Exception {
        long start = System.nanoTime();
        List<Path> jars = new ArrayList<>(connector.bundles());
        jars.addAll(KafkaFeed.connectorJars());
        Destination table = Destination.local(directory.resolve("table"));
        try (KafkaFeed feed = KafkaFeed.startIn(directory.resolve("kafka"));
                FlinkCluster cluster =
                        FlinkCluster.startIn(directory.resolve("flink"), "2.3.0", jars, Map.of())) {
            Pipeline pipeline = new Pipeline(cluster, connector, feed, table);
            cluster.sql().set("execution.checkpointing.interval", "100 ms");
            cluster.sql().set("execution.checkpointing.min-pause", "0 ms");
            pipeline.submit();
            feedThroughCheckpoints(cluster, pipeline, feed);
            cluster.archiveClassesOf(cluster.busyTaskManager());
            // Two spares warm up while the third works.
            cluster.startTaskManager();
            cluster.startTaskManager();
            int kill = 0;
            while (kill < kills && System.nanoTime() - start < limit.toNanos()) {
                Kill kind = draw();
                strike(kind, cluster, pipeline, feed);
                done.merge(kind, 1, Integer::sum);
                System.out.printf("kill %d of %d: %s%n", ++kill, kills, kind);
            }
            feedThroughCheckpoints(cluster, pipeline, feed);
            Await.until("the last rows", () -> connector.rowCount(table) >= feed.sent());
            pipeline.stop();

            long[] ids = connector.ids(table);
            Tally tally = Tally.of(ids, feed.sent());
            Set<String> orphans = connector.uncommittedFiles(table);
            System.out.printf("seed %d%nkills %d %s%n", seed, kill, done);
            printLogFigures(cluster);
            System.out.printf(
                    "orphans left %d%nversions %d%nrows %d%nlost %d%ndoubled %d%nminutes %.1f%n",
                    orphans.size(),
                    connector.versions(table),
                    ids.length,
                    tally.lost(),
                    tally.doubled(),
                    (System.nanoTime() - start) / 60e9);
            assertThat(tally).isEqualTo(Tally.EXACT);
            assertThat(orphans).isEmpty();
        }
    }

    private Kill draw() {
        int percent = random.nextInt(100);
        return percent < 4
                ? Kill.JOB_MANAGER
                : percent < 39 ? Kill.TASK_MANAGER_IN_RECOVERY : Kill.TASK_MANAGER;
    }

    private void strike(Kill kind, FlinkCluster cluster, Pipeline pipeline, Feed feed)
            throws Exception {
        if (kind == Kill.TASK_MANAGER_IN_RECOVERY) {
            // The job has its slots, but may not have restored, committed or swept yet.
            cluster.busyTaskManager();
            feedFor(random.nextInt(3_000), feed);
        } else {
            feedThroughCheckpoints(cluster, pipeline, feed);
            feedFor(random.nextInt(500), feed);
        }
        if (kind == Kill.JOB_MANAGER) {
            cluster.killJobManager();
            feedFor(500, feed);
            pipeline.resumeFromRetainedCheckpoint();
        } else {
            cluster.killTaskManager();
        }
    }

    /** Two, because the killed TaskManager may have done its part of the first. */
    private void feedThroughCheckpoints(FlinkCluster cluster, Pipeline pipeline, Feed feed)
            throws Exception {
        for (int i = 0; i < 2; i++) {
            long before = cluster.latestCheckpointId(pipeline.job());
            Await.until(
                    "a checkpoint",
                    () -> {
                        feed.send(10);
                        return cluster.latestCheckpointId(pipeline.job()) > before;
                    });
        }
    }

    private static void feedFor(int millis, Feed feed) throws Exception {
        for (int left = millis; left > 0; left -= 50) {
            feed.send(10);
            Thread.sleep(Math.min(left, 50));
        }
    }

    private static void printLogFigures(FlinkCluster cluster) throws IOException {
        String jobManagers = String.join("", cluster.logs("jobmanager"));
        Set<String> restored =
                RESTORE.matcher(jobManagers)
                        .results()
                        .map(line -> line.group(1))
                        .collect(Collectors.toSet());
        // By checkpoint, as a replayed commit reports its orphans again.
        Map<String, Long> orphans = new HashMap<>();
        Map<String, Integer> afterRestore = new TreeMap<>();
        for (String log : cluster.logs("taskmanager")) {
            Matcher commit = COMMIT.matcher(log);
            for (boolean first = true; commit.find(); first = false) {
                orphans.put(commit.group(2), Long.parseLong(commit.group(3)));
                if (first && restored.contains(commit.group(2))) {
                    afterRestore.merge(commit.group(1), 1, Integer::sum);
                }
            }
        }
        System.out.printf(
                "checkpoints %d%ncommits replayed by a restore %s%norphans deleted %d%n",
                Pattern.compile("Completed checkpoint").matcher(jobManagers).results().count(),
                afterRestore,
                orphans.values().stream().mapToLong(Long::longValue).sum());
    }
}

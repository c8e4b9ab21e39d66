package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Lookup joins of random keys into a million rows, without a cache, on disk and on MinIO behind 30
 * ms. Each job is timed to its first row, and then for some seconds after a warm-up.
 */
final class Lookups {
    private static final long ROWS = 1_000_000;
    private static final long WARM_UP_MILLIS = 4000;
    private static final long RUN_MILLIS = 1500;

    private Lookups() {}

    private record Contender(String label, FormatOnS3 format, boolean async, int capacity) {}

    private static final List<Contender> CONTENDERS =
            List.of(
                    new Contender("Lance, one at a time", FormatOnS3.LANCE, false, 1),
                    new Contender("Lance, asynchronous, capacity 100", FormatOnS3.LANCE, true, 100),
                    new Contender(
                            "Lance, asynchronous, capacity 1,000", FormatOnS3.LANCE, true, 1000),
                    new Contender(
                            "Lance, asynchronous, capacity 10,000", FormatOnS3.LANCE, true, 10_000),
                    new Contender(
                            "Paimon, which copies its files to the local disk",
                            FormatOnS3.PAIMON,
                            false,
                            1));

    /** The tables of both formats: on MinIO if there is an endpoint, or else in the directory. */
    private record Place(Path directory, @Nullable String endpoint) {
        StreamTableEnvironment open(StreamExecutionEnvironment env, FormatOnS3 format) {
            StreamTableEnvironment tables = StreamTableEnvironment.create(env);
            String name = format.name().toLowerCase(Locale.ROOT);
            if (endpoint != null) {
                format.open(tables, name, endpoint, directory, true);
                return tables;
            }
            return (format == FormatOnS3.LANCE ? KeyedFormat.LANCE : KeyedFormat.PAIMON)
                    .open(env, directory.resolve(name));
        }
    }

    static void run(Settings settings) throws Exception {
        Table report =
                new Table(
                        "storage",
                        "lookup",
                        "lookups a second",
                        "against one at a time",
                        "first row after, s");
        Path directory = Files.createTempDirectory(settings.directory(), "lookups");
        try {

            Place disk = new Place(directory, null);
            fill(disk, settings.scaled(ROWS));
            compare("disk", disk, settings, report);
            try (MinioServer minio = MinioServer.startIn(directory);
                    S3Proxy proxy = new S3Proxy(minio.endpoint())) {
                Place s3 = new Place(directory, proxy.endpoint());
                fill(s3, settings.scaled(ROWS));
                proxy.delayEachRequest(Duration.ofMillis(30));
                compare("S3 at 30 ms", s3, settings, report);
            }
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
        settings.report("lookups.md", report.toString());
    }

    private static void fill(Place place, long rows) throws Exception {
        for (FormatOnS3 format : List.of(FormatOnS3.LANCE, FormatOnS3.PAIMON)) {
            StreamExecutionEnvironment env = Cluster.environment();
            // One commit, so that the number of files doesn't depend on the machine's speed.
            env.enableCheckpointing(Duration.ofHours(1).toMillis());
            StreamTableEnvironment tables = place.open(env, format);
            KeyedFormat.upsert(tables, Generate.stream(env, Workload.SCALARS, rows));
            Cluster.plan(env).call();
            if (format == FormatOnS3.LANCE) {
                tables.executeSql(
                                "CALL sys.create_index('%s.t', 'id', 'btree')"
                                        .formatted(tables.getCurrentDatabase()))
                        .await();
            }
        }
    }

    private static void compare(String storage, Place place, Settings settings, Table report)
            throws Exception {
        double single = 0;
        for (Contender contender : CONTENDERS) {
            Timing timing = time(place, contender, settings);
            double rate = timing.rates().median();
            single = single == 0 ? rate : single;
            System.err.printf(
                    "Lookups on %s, %s: %.0f a second%n", storage, contender.label(), rate);
            report.row(
                    storage,
                    contender.label(),
                    timing.rates().format("%,.0f"),
                    Table.format("%,.1f", rate / single),
                    Table.format("%.1f", timing.firstRowSeconds()));
        }
    }

    private record Timing(double firstRowSeconds, Statistics rates) {}

    private static Timing time(Place place, Contender contender, Settings settings)
            throws Exception {
        JobGraph job = join(place, contender, settings.scaled(ROWS));
        MiniCluster cluster = Cluster.started();
        ChangeCounter.reset();
        long start = System.nanoTime();
        cluster.submitJob(job).get();
        CompletableFuture<JobResult> result = cluster.requestJobResult(job.getJobID());
        try {
            ChangeCounter.await(result, 1);
            double firstRow = (System.nanoTime() - start) / 1e9;
            Thread.sleep(settings.scaled(WARM_UP_MILLIS));
            List<Double> rates = new ArrayList<>();
            Mark from = nextBurst(result);
            while (rates.size() < settings.runs()) {
                Thread.sleep(settings.scaled(RUN_MILLIS));
                Mark to = nextBurst(result);
                rates.add((to.rows() - from.rows()) * 1e9 / (to.nanos() - from.nanos()));
                from = to;
            }
            return new Timing(firstRow, new Statistics(rates));
        } finally {
            if (!result.isDone()) {
                cluster.cancelJob(job.getJobID()).get();
            }
            result.get();
        }
    }

    private record Mark(long rows, long nanos) {}

    /**
     * Batches give their rows in bursts, so each run goes from the start of one to that of another.
     */
    private static Mark nextBurst(CompletableFuture<JobResult> job) throws Exception {
        long rows = ChangeCounter.counted();
        ChangeCounter.await(job, rows + 1);
        return new Mark(rows, System.nanoTime());
    }

    /** An endless job. Every key is in the table, and a row that is missing or wrong fails it. */
    private static JobGraph join(Place place, Contender contender, long rows) {
        StreamExecutionEnvironment env = Cluster.environment();
        env.getCheckpointConfig().disableCheckpointing();
        StreamTableEnvironment tables = place.open(env, contender.format());
        tables.getConfig()
                .set(
                        "table.exec.async-lookup.buffer-capacity",
                        Integer.toString(contender.capacity()));
        tables.createTemporaryView(
                "probes",
                env.fromSequence(0, Long.MAX_VALUE - 1)
                        .map(number -> 1 + ThreadLocalRandom.current().nextLong(rows), Types.LONG),
                Schema.newBuilder().columnByExpression("now", "PROCTIME()").build());
        String query =
                "SELECT p.f0, t.* FROM probes AS p LEFT JOIN t /*+ OPTIONS('lookup.async' = '%s')"
                        + " */ FOR SYSTEM_TIME AS OF p.now ON p.f0 = t.id";
        tables.toDataStream(tables.sqlQuery(query.formatted(contender.async())))
                .filter(
                        row -> {
                            if (!Objects.equals(row.getField(0), row.getField(1))) {
                                throw new IllegalStateException("A lookup gave " + row + ".");
                            }
                            return ChangeCounter.count(row);
                        })
                .sinkTo(new DiscardingSink<>());
        return env.getStreamGraph().getJobGraph();
    }
}

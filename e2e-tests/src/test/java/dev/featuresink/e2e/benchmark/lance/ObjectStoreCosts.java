package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.FileUtils;

/** Appends, upserts and scans on MinIO, behind a proxy that delays each request by 30 ms. */
final class ObjectStoreCosts {
    private static final long ROWS = 1_000_000;
    private static final long ROWS_PER_COMMIT = 3000;
    private static final int WARM_UPS = 3;
    private static final int COMMITS = 15;

    /** A commit is taken to be over once no request has come for this long. */
    private static final Duration QUIET = Duration.ofMillis(400);

    private final Settings settings;
    private final S3Proxy proxy;
    private final Path local;
    private final FormatOnS3 format;
    private final boolean keyed;
    private final Queue<Long> requestTimes = new ConcurrentLinkedQueue<>();
    private final BlockingQueue<Long> publishTimes = new LinkedBlockingQueue<>();

    private record Commit(
            double fromBarrier, double fromCompletion, double requests, double afterCompletion) {}

    private ObjectStoreCosts(
            Settings settings, S3Proxy proxy, Path local, FormatOnS3 format, boolean keyed) {
        this.settings = settings;
        this.proxy = proxy;
        this.local = local;
        this.format = format;
        this.keyed = keyed;
    }

    static void run(Settings settings) throws Exception {
        Table report =
                new Table(
                        "workload",
                        "format",
                        "visible after the barrier, ms",
                        "after the checkpoint's completion, ms",
                        "requests",
                        "of them after the completion",
                        "a scan afterwards, s",
                        "its requests");
        Path directory = Files.createTempDirectory(settings.directory(), "s3");
        try (MinioServer minio = MinioServer.startIn(directory);
                S3Proxy proxy = new S3Proxy(minio.endpoint())) {
            proxy.delayEachRequest(Duration.ofMillis(30));
            for (boolean keyed : List.of(false, true)) {
                for (FormatOnS3 format : FormatOnS3.values()) {
                    new ObjectStoreCosts(settings, proxy, directory, format, keyed).measure(report);
                }
            }
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
        settings.report("object-store.md", report.toString());
    }

    private StreamTableEnvironment open(StreamExecutionEnvironment env, EnvironmentSettings mode) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(env, mode);
        format.open(tables, format + "-" + keyed, proxy.endpoint(), local, keyed);
        return tables;
    }

    private void measure(Table report) throws Exception {
        proxy.inject(
                request -> {
                    long now = System.nanoTime();
                    requestTimes.add(now);
                    if (format.publishes(request)) {
                        publishTimes.add(now);
                    }
                    return S3Proxy.Fault.NONE;
                });
        System.err.printf("On S3: %s, %s%n", format.label(), keyed ? "upserts" : "appends");
        long rows = settings.scaled(ROWS);
        long perCommit = settings.scaled(ROWS_PER_COMMIT);
        List<Commit> commits = new ArrayList<>();
        SplittableRandom random = new SplittableRandom(1);
        StreamExecutionEnvironment env = Cluster.environment();
        try (ScriptedJob job =
                new ScriptedJob(env, open(env, EnvironmentSettings.inStreamingMode()))) {
            commit(job, LongStream.range(0, rows));
            for (long i = 0; i < settings.scaled(WARM_UPS) + settings.scaled(COMMITS); i++) {
                commits.add(
                        commit(
                                job,
                                keyed
                                        ? random.longs(0, rows).distinct().limit(perCommit)
                                        : LongStream.range(
                                                rows + i * perCommit, rows + (i + 1) * perCommit)));
            }
        }
        long expected = rows + (keyed ? 0 : commits.size() * perCommit);
        List<Commit> warm = commits.subList((int) settings.scaled(WARM_UPS), commits.size());
        scan(expected);
        List<Double> scans = new ArrayList<>();
        while (scans.size() < settings.runs()) {
            scans.add(scan(expected));
        }
        Function<ToDoubleFunction<Commit>, String> column =
                figure -> Statistics.of(warm, figure).format("%,.0f");
        report.row(
                keyed ? "upserts" : "appends",
                format.label(),
                column.apply(Commit::fromBarrier),
                column.apply(Commit::fromCompletion),
                column.apply(Commit::requests),
                column.apply(Commit::afterCompletion),
                new Statistics(scans).format("%.2f"),
                Integer.toString(requestTimes.size()));
    }

    private Commit commit(ScriptedJob job, LongStream ids) throws Exception {
        awaitQuiet();
        requestTimes.clear();
        publishTimes.clear();
        ScriptedJob.Checkpoint checkpoint = job.write(ids.toArray());
        Long visible = publishTimes.poll(30, TimeUnit.SECONDS);
        job.checkRunning();
        if (visible == null) {
            throw new IllegalStateException(
                    format.label() + " has not committed, but has sent " + proxy.takeRequests());
        }
        awaitQuiet();
        return new Commit(
                (visible - checkpoint.triggered()) / 1e6,
                (visible - checkpoint.completed()) / 1e6,
                requestTimes.size(),
                requestTimes.stream().filter(time -> time > checkpoint.completed()).count());
    }

    private void awaitQuiet() throws InterruptedException {
        while (!proxy.takeRequests().isEmpty()) {
            Thread.sleep(QUIET.toMillis());
        }
    }

    /** Reads every column in a batch job. Returns the seconds from planning to the last row. */
    private double scan(long expected) throws Exception {
        StreamExecutionEnvironment env = Cluster.environment();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        StreamTableEnvironment tables = open(env, EnvironmentSettings.inBatchMode());
        tables.getConfig().set("table.exec.iceberg.infer-source-parallelism", "false");
        ChangeCounter.reset();
        requestTimes.clear();
        long start = System.nanoTime();
        tables.toDataStream(tables.from("t"))
                .filter(ChangeCounter::count)
                .sinkTo(new DiscardingSink<>());
        Cluster.plan(env).call();
        if (ChangeCounter.counted() != expected) {
            throw new IllegalStateException(
                    "Expected %d rows from %s, but found %d."
                            .formatted(expected, format, ChangeCounter.counted()));
        }
        return (System.nanoTime() - start) / 1e9;
    }
}

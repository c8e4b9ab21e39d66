package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.Parallel;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.common.testing.S3Proxy.Request;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.ManifestFiles;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.maintenance.Expiry;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.Dataset;

/**
 * Holds how many requests each kind of work makes one after another, which is what takes the time
 * on an object store.
 */
class RoundTripsITCase {
    private static final String COLUMNS = "id BIGINT, v BIGINT";
    private static final int ROWS_PER_FRAGMENT = 100;

    @AutoClose private static MinioServer minio;
    @AutoClose private static S3Proxy proxy;

    private final Random random = new Random(1);
    private TableLocation table;

    @BeforeAll
    static void startServers(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
        proxy = new S3Proxy(minio.endpoint());
    }

    @BeforeEach
    void choosePath() {
        table =
                TableLocation.of(
                        minio.path(UUID.randomUUID() + ".lance"),
                        proxy.inPlaceOf(minio.storageOptions()));
        proxy.delayEachRequest(Duration.ZERO);
        proxy.inject(request -> S3Proxy.Fault.NONE);
    }

    private static ThrowingRunnable<Exception> committing(DirectJob job) throws IOException {
        Committable pending = job.barrier();
        return () -> job.commit(pending);
    }

    /**
     * Writes the table on disk and then copies it, which is far quicker than a thousand uploads by
     * Lance.
     */
    private void fill(Path directory, int fragments) throws Exception {
        try (DirectJob job =
                DirectJob.of(
                        DirectJob.at(directory),
                        new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), null),
                        new WriteLimits(ROWS_PER_FRAGMENT, 1L << 30, 8 << 20))) {
            for (long id = 0; id < fragments * ROWS_PER_FRAGMENT; id++) {
                job.put(id, 0L);
            }
            job.commit();
        }
        try (ObjectStore store = table.openStore();
                Stream<Path> files = Files.walk(directory)) {
            Parallel.forEach(
                    store,
                    files.filter(Files::isRegularFile)
                            .filter(file -> !file.toString().endsWith(".json"))
                            .toList(),
                    file -> store.upload(directory.relativize(file).toString(), file));
        }
    }

    private DirectJob update(DirectJob job, int fragments, Map<Long, Long> model, long value)
            throws IOException {
        for (long id : random.longs(3000, 0, fragments * ROWS_PER_FRAGMENT).toArray()) {
            job.put(id, value);
            model.put(id, value);
        }
        return job;
    }

    private Map<Long, Long> storedRows() {
        return LanceTables.rows(table.toString(), minio.storageOptions()).stream()
                .collect(Collectors.toMap(row -> (Long) row.get("id"), row -> (Long) row.get("v")));
    }

    private static List<Request> downloadsOf(String part, S3Proxy.Traffic traffic) {
        return traffic.requests().stream()
                .filter(
                        request ->
                                request.method().equals("GET")
                                        && request.target().contains(part)
                                        && !request.headers().containsKey("if-none-match"))
                .toList();
    }

    @Test
    void anAppendTakesEightAndDownloadsNothingOfItsOwn() throws Exception {
        try (DirectJob job = DirectJob.of(table, "id BIGINT")) {
            // More versions than the first page of the listing has.
            for (int i = 0; i < 20; i++) {
                job.ids(i, i + 1).commit();
            }
            S3Proxy.Traffic traffic = proxy.assertAtMost(8, () -> committing(job.ids(0, 10)));
            assertThat(downloadsOf(".manifest", traffic)).isEmpty();
            assertThat(downloadsOf("receipt-", traffic)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({"100, 16", "1000, 32"})
    void anUpsertOfRandomKeysWritesItsDeletionsTogether(
            int fragments, int roundTrips, @TempDir Path directory) throws Exception {
        fill(directory, fragments);
        Map<Long, Long> model = new HashMap<>();
        LongStream.range(0, fragments * ROWS_PER_FRAGMENT).forEach(id -> model.put(id, 0L));
        try (DirectJob job = DirectJob.of(table, COLUMNS, "id")) {
            update(job, fragments, model, 1).commit();
            S3Proxy.Traffic traffic =
                    proxy.assertAtMost(
                            roundTrips,
                            () -> committing(update(job, fragments, model, random.nextLong())));
            assertThat(traffic.requests())
                    .hasSizeGreaterThan(fragments * 9 / 10)
                    .noneMatch(Request::isFromLance);
            assertThat(downloadsOf("_deletions/", traffic)).isEmpty();
        }
        assertThat(storedRows()).isEqualTo(model);
    }

    @Test
    void aLostRaceRedoesOnlyWhatTheRivalTouched(@TempDir Path directory) throws Exception {
        fill(directory, 20);
        Map<Long, Long> model = new HashMap<>();
        LongStream.range(0, 20 * ROWS_PER_FRAGMENT).forEach(id -> model.put(id, 0L));
        try (DirectJob job = DirectJob.of(table, COLUMNS, "id");
                DirectJob rival =
                        DirectJob.of(
                                TableLocation.of(table.toString(), minio.storageOptions()),
                                COLUMNS,
                                "id")) {
            // The rival replaces a row that the job leaves alone, and adds a key that the job has
            // too.
            Committable first = rival.put(1L, 7L).put(-1L, 7L).barrier();
            model.put(1L, 7L);
            for (long id :
                    LongStream.concat(
                                    LongStream.of(-1),
                                    LongStream.range(0, 20)
                                            .map(fragment -> fragment * ROWS_PER_FRAGMENT))
                            .toArray()) {
                job.put(id, 8L);
                model.put(id, 8L);
            }
            Committable second = job.barrier();
            AtomicBoolean overtaken = new AtomicBoolean();
            proxy.inject(
                    FunctionUtils.uncheckedFunction(
                            request -> {
                                if (request.toString().matches("PUT .*manifest")
                                        && !overtaken.getAndSet(true)) {
                                    rival.commit(first);
                                }
                                return S3Proxy.Fault.NONE;
                            }));
            proxy.takeRequests();
            assertThat(job.commit(second)).isEqualTo(3);
        }
        // The 20 of the first try, one of them again, and one for the rival's new fragment.
        assertThat(proxy.takeRequests())
                .filteredOn(request -> request.toString().matches("PUT .*/_deletions/.*"))
                .hasSize(22);
        assertThat(storedRows()).isEqualTo(model);
        try (LanceTable stored = TableLoader.of(table).load()) {
            assertThat(new Audit(stored).orphans()).isEmpty();
        }
    }

    @Test
    void fourJobsAllKeepCommittingBehindThirtyMilliseconds(@TempDir Path directory)
            throws Exception {
        int commits = 6;
        fill(directory, 100);
        proxy.delayEachRequest(Duration.ofMillis(30));
        Map<Long, Long> model = new ConcurrentHashMap<>();
        LongStream.range(0, 100 * ROWS_PER_FRAGMENT).forEach(id -> model.put(id, 0L));
        CountDownLatch behind = new CountDownLatch(4);
        AtomicLong newIds = new AtomicLong();
        List<Callable<Long>> jobs =
                IntStream.range(0, 4)
                        .<Callable<Long>>mapToObj(
                                number ->
                                        () -> {
                                            boolean upserts = number < 2;
                                            Random own = new Random(number);
                                            long version = 0;
                                            try (DirectJob job =
                                                    upserts
                                                            ? DirectJob.of(table, COLUMNS, "id")
                                                            : DirectJob.of(table, COLUMNS)) {
                                                // No job leaves the field before all have made
                                                // their commits, so one that starves fails the
                                                // test.
                                                for (long round = 1;
                                                        behind.getCount() > 0;
                                                        round++) {
                                                    long due =
                                                            System.nanoTime()
                                                                    + Duration.ofSeconds(3)
                                                                            .toNanos();
                                                    for (int i = 0; i < 1000; i++) {
                                                        long id =
                                                                upserts
                                                                        ? 2L
                                                                                        * own
                                                                                                .nextInt(
                                                                                                        50
                                                                                                                * ROWS_PER_FRAGMENT)
                                                                                + number
                                                                        : newIds.decrementAndGet();
                                                        job.put(id, round);
                                                        model.put(id, round);
                                                    }
                                                    version = job.commit();
                                                    if (round == commits) {
                                                        behind.countDown();
                                                    }
                                                    TimeUnit.NANOSECONDS.sleep(
                                                            due - System.nanoTime());
                                                }
                                            } finally {
                                                LongStream.range(0, 4)
                                                        .forEach(all -> behind.countDown());
                                            }
                                            return version;
                                        })
                        .toList();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (Future<Long> lastVersion : threads.invokeAll(jobs)) {
                assertThat(lastVersion.get()).isGreaterThan(commits);
            }
        } finally {
            threads.shutdownNow();
        }
        assertThat(storedRows()).isEqualTo(model);
        assertThat(
                        proxy.takeRequests().stream()
                                .filter(
                                        request ->
                                                request.toString()
                                                        .matches("PUT .*/_transactions/.*"))
                                .count())
                .as("the tries, some of which lost a race")
                .isGreaterThan(
                        LanceTables.with(
                                table.toString(), minio.storageOptions(), Dataset::version));
    }

    @Test
    void maintenanceAndPlanningReadALongHistoryInParallel() throws Exception {
        int versions = 100;
        try (DirectJob job = DirectJob.of(table, "id BIGINT", "id");
                LanceTable stored = TableLoader.of(table).load();
                LanceLog log =
                        LanceLog.open(table.toString(), proxy.inPlaceOf(minio.storageOptions()))) {
            for (int i = 0; i < versions; i++) {
                job.ids(0, 1).commit();
            }
            Parallel.forEach(
                    stored.store(),
                    IntStream.range(0, 100).boxed().toList(),
                    i -> stored.store().put("data/stray-" + i + ".lance", new byte[1]));
            proxy.assertAtMost(
                    15,
                    () ->
                            () ->
                                    assertThat(new Audit(stored).verify().versions())
                                            .isEqualTo(versions));
            proxy.assertAtMost(
                    15, () -> () -> assertThat(new Audit(stored).orphans()).hasSize(100));
            proxy.assertAtMost(10, () -> () -> assertThat(log.history(versions)).hasSize(versions));
            S3Proxy.Traffic expiry =
                    proxy.assertAtMost(
                            35,
                            () ->
                                    () ->
                                            assertThat(
                                                            new Expiry(stored)
                                                                    .expire(
                                                                            new Retention(
                                                                                    Duration.ZERO,
                                                                                    1)))
                                                    .isEqualTo(versions - 1));
            assertThat(expiry.requests())
                    .filteredOn(request -> !request.method().equals("GET"))
                    .hasSizeLessThan(10);
        }
    }

    @Test
    void aCatalogOfAThousandTablesIsListedInTwenty() throws Exception {
        String warehouse = minio.path("warehouse");
        List<String> names = IntStream.range(0, 1000).mapToObj(i -> "t" + i).sorted().toList();
        try (ObjectStore store = TableLocation.of(warehouse, minio.storageOptions()).openStore()) {
            // The listing opens no table, so the name of a manifest is enough.
            Parallel.forEach(
                    store,
                    names,
                    name ->
                            store.put(
                                    name + ".lance/" + ManifestFiles.Naming.INVERTED.keyOf(1),
                                    new byte[0]));
            store.put("dropped.lance/data/left.lance", new byte[0]);
            store.put("t0.lance/_flink/unfinished", new byte[0]);
        }
        TableEnvironment sql = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        sql.executeSql(
                "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '%s', %s)"
                        .formatted(
                                warehouse,
                                proxy.inPlaceOf(minio.storageOptions()).entrySet().stream()
                                        .map(
                                                option ->
                                                        "'storage.%s' = '%s'"
                                                                .formatted(
                                                                        option.getKey(),
                                                                        option.getValue()))
                                        .collect(Collectors.joining(", "))));
        sql.useCatalog("lake");
        proxy.assertAtMost(
                20,
                () ->
                        () ->
                                assertThat(
                                                CollectionUtil.iteratorToList(
                                                        sql.executeSql("SHOW TABLES").collect()))
                                        .map(row -> row.getField(0))
                                        .isEqualTo(names.subList(1, names.size())));
    }
}

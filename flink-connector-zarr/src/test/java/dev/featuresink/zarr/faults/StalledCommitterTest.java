package dev.featuresink.zarr.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.Ledger;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.GroupMetadata;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.OnMinio;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Halts a committer before each of its calls to the storage in turn, lets a successor do its work
 * and more, and wakes it. Until it wakes, a halted committer is also a crashed one.
 */
class StalledCommitterTest {
    @RegisterExtension static final OnMinio MINIO = new OnMinio();

    private static final String COLUMNS = "`day` DATE NOT NULL, n INT NOT NULL, id BIGINT NOT NULL";
    private static final String CHANGES =
            "(move|put|delete \\[_|delete \\[\\w+/c|stage _flink/log).*";

    @TempDir private Path directory;

    enum Commit {
        CREATE("chunk.row=2"),
        APPEND("chunk.row=2"),
        OVERWRITE("chunk.row=2"),
        GRID("layout=grid", "grid.dimensions=day,n", "grid.n.values=0,1", "chunk.day=3");

        private final String[] options;

        Commit(String... options) {
            this.options = options;
        }
    }

    /** Sends the ids in order, two a day, with a watermark that seals the days that are whole. */
    private static final class Stream implements AutoCloseable {
        final DirectJob job;
        final boolean grid;
        final long first;
        long next;

        Stream(Place place, long first) throws IOException {
            job = new DirectJob(place, COLUMNS);
            grid = place.options().containsKey("layout");
            this.first = first;
            next = first;
        }

        Committable send(int rows) throws IOException {
            for (long end = next + rows; next < end; next++) {
                job.write(LocalDate.ofEpochDay(next / 2), (int) (next % 2), next);
            }
            return job.watermark(Duration.ofDays(next / 2).toMillis()).barrier();
        }

        List<Long> visible() {
            return Ledger.ids(first, grid ? next - next % 2 : next);
        }

        @Override
        public void close() throws IOException {
            job.close();
        }
    }

    @ParameterizedTest
    @EnumSource
    void onDisk(Commit commit) throws Exception {
        AtomicInteger stores = new AtomicInteger();
        stallAtEachCall(
                commit,
                ".*",
                2,
                () -> Place.onDisk(directory.resolve("s" + stores.incrementAndGet())));
    }

    @Test
    void appendOnS3() throws Exception {
        stallAtEachCall(Commit.APPEND, CHANGES, 1, MINIO::newPlace);
    }

    @Tag("cluster")
    @ParameterizedTest
    @EnumSource(names = "APPEND", mode = EnumSource.Mode.EXCLUDE)
    void onS3(Commit commit) throws Exception {
        stallAtEachCall(commit, CHANGES, 1, MINIO::newPlace);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void logEntryMadeAgainAfterItWasPrunedIsNotCarriedOut(boolean s3) throws Exception {
        Place place = s3 ? MINIO.newPlace() : Place.onDisk(directory);
        assertThat(stall(Commit.APPEND, place, "putIfAbsent _flink/log.*", 0, 12)).isTrue();
        assertThat(place.files("_flink/log")).hasSize(16).doesNotContain("2.json");
    }

    /** The second overwrite puts its chunks under the keys that the first one is to delete. */
    @Test
    void overwriteThatWakesAfterTheNextOverwriteDeletesNoneOfItsChunks() throws Exception {
        int passed = 0;
        while (stallAcrossOverwrites(directory.resolve("s" + passed), passed)) {
            passed++;
        }
        assertThat(passed).as("calls at which it stalled").isGreaterThan(12);
    }

    private static boolean stallAcrossOverwrites(Path root, int passed) throws Exception {
        Place place = Place.onDisk(root).with("chunk.row=2");
        Place overwriting = place.with("write.mode=overwrite");
        try (Stream old = new Stream(place, 100)) {
            old.job.commit(old.send(5));
        }
        try (Stream first = new Stream(overwriting, 0);
                Stream second = new Stream(overwriting, 200)) {
            Committable stalled = first.send(7);
            AtomicInteger toPass = new AtomicInteger(passed);
            first.job.commit(
                    stalled,
                    call -> {
                        if (toPass.getAndDecrement() == 0) {
                            first.job.commit(stalled);
                            second.job.commit(second.send(5));
                        }
                    });
            boolean hasStalled = toPass.get() < 0;
            assertThat(ids(place))
                    .as("after stall %d", passed)
                    .isEqualTo((hasStalled ? second : first).visible());
            try (var files = Files.walk(root.resolve("id"))) {
                assertThat(files.filter(Files::isRegularFile))
                        .as("the metadata and the live chunks, but no old chunk")
                        .hasSize(hasStalled ? 4 : 5);
            }
            assertThat(root.resolve("_flink/staging")).isEmptyDirectory();
            return hasStalled;
        }
    }

    private static void stallAtEachCall(
            Commit commit, String calls, int laterCommits, Callable<Place> places)
            throws Exception {
        int passed = 0;
        while (stall(commit, places.call(), calls, passed, laterCommits)) {
            passed++;
        }
        assertThat(passed).as("calls at which it stalled").isGreaterThan(12);
    }

    /** Returns false if the commit makes too few such calls. */
    private static boolean stall(
            Commit commit, Place empty, String calls, int passed, int laterCommits)
            throws Exception {
        Place place = empty.with(commit.options);
        boolean overwrite = commit == Commit.OVERWRITE;
        if (overwrite) {
            try (Stream old = new Stream(place, 100)) {
                old.job.commit(old.send(5));
            }
        }
        try (Stream stream =
                new Stream(overwrite ? place.with("write.mode=overwrite") : place, 0)) {
            if (commit == Commit.APPEND || commit == Commit.GRID) {
                stream.job.commit(stream.send(3));
            }
            List<Long> before = ids(place);
            Committable stalled =
                    stream.send(commit == Commit.GRID ? 6 : commit == Commit.APPEND ? 8 : 7);
            AtomicInteger toPass = new AtomicInteger(passed);
            stream.job.commit(
                    stalled,
                    call -> {
                        if (call.matches(calls) && toPass.getAndDecrement() == 0) {
                            assertThat(ids(place))
                                    .as("before " + call)
                                    .isIn(before, stream.visible());
                            stream.job.commit(stalled);
                            for (int i = 0; i < laterCommits; i++) {
                                stream.job.commit(stream.send(3));
                            }
                        }
                    });
            assertThat(ids(place)).as("after stall %d", passed).isEqualTo(stream.visible());
            assertArraysAgreeWithTheRoot(place);
            assertThat(place.files("_flink/staging"))
                    .hasSize(stream.grid ? (int) (stream.next % 2) : 0);
            return toPass.get() < 0;
        }
    }

    @ParameterizedTest
    @CsvSource({"APPEND,false,20", "GRID,false,20", "APPEND,true,2"})
    void committersThatRaceThroughOneChainCommitItOnce(Commit commit, boolean s3, int rounds)
            throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(3);
        for (int round = 0; round < rounds; round++) {
            Place place =
                    (s3 ? MINIO.newPlace() : Place.onDisk(directory.resolve("s" + round)))
                            .with(commit.options);
            try (Stream stream = new Stream(place, 0)) {
                List<Committable> chain =
                        List.of(stream.send(3), stream.send(8), stream.send(1), stream.send(6));
                Random pauses = new Random(round);
                Callable<Void> committer =
                        () -> {
                            for (Committable committable : chain) {
                                stream.job.commit(
                                        committable,
                                        call -> Thread.sleep(pauses.nextInt(20) == 0 ? 3 : 0));
                            }
                            return null;
                        };
                for (Future<Void> result :
                        threads.invokeAll(List.of(committer, committer, committer))) {
                    result.get();
                }
                assertThat(ids(place)).isEqualTo(stream.visible());
                assertArraysAgreeWithTheRoot(place);
                assertThat(place.files("_flink/staging")).isEmpty();
            }
        }
        threads.shutdown();
    }

    /** The ids, sorted, once each is checked against the other column of its row. */
    private static List<Long> ids(Place place) {
        List<Long> ids = place.read("id").stream().map(Long::valueOf).toList();
        List<String> days = place.read("day");
        for (int i = 0; i < ids.size(); i++) {
            assertThat(days.get(i * days.size() / ids.size()))
                    .isEqualTo(Long.toString(ids.get(i) / 2));
        }
        return ids.stream().sorted().toList();
    }

    private static void assertArraysAgreeWithTheRoot(Place place) throws IOException {
        try (ObjectStore store = place.open()) {
            for (ArrayMetadata array :
                    GroupMetadata.read(store, "store", "").orElseThrow().arrays().values()) {
                assertThat(GroupMetadata.readArray(store, "store", array.path())).contains(array);
            }
        }
    }
}

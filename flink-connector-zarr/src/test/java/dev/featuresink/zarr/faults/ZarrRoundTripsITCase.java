package dev.featuresink.zarr.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Holds how many requests a commit and a read make one after another, however many columns the
 * store has.
 */
class ZarrRoundTripsITCase {
    @AutoClose private static MinioServer minio;
    @AutoClose private static S3Proxy proxy;

    @BeforeAll
    static void startServers(@TempDir Path directory) throws Exception {
        minio = MinioServer.startIn(directory);
        proxy = new S3Proxy(minio.endpoint());
    }

    @ParameterizedTest
    @CsvSource({"5, 20", "50, 25"})
    void aCommitWorksOnAllColumnsTogether(int columns, int roundTrips) throws Exception {
        Place place =
                Place.on(minio, columns + ".zarr").with("storage.endpoint=" + proxy.endpoint());
        AtomicLong rows = new AtomicLong();
        try (DirectJob job =
                new DirectJob(
                        place,
                        IntStream.range(0, columns)
                                .mapToObj(i -> "c" + i + " BIGINT NOT NULL")
                                .collect(Collectors.joining(", ")))) {
            Callable<ThrowingRunnable<Exception>> next =
                    () -> {
                        for (int i = 0; i < 10; i++) {
                            job.write(
                                    Collections.nCopies(columns, rows.getAndIncrement()).toArray());
                        }
                        Committable pending = job.barrier();
                        return () -> job.commit(pending);
                    };
            // From the ninth commit on, each also prunes the log.
            for (int i = 0; i < 9; i++) {
                next.call().run();
            }
            proxy.assertAtMost(roundTrips, next);
        }
        assertThat(place.read("c" + (columns - 1)))
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.range(0, rows.get()).mapToObj(Long::toString).toList());
    }
}

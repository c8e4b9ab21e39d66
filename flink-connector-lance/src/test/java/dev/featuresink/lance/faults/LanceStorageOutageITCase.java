package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.featuresink.common.faults.ClusterFaultSuite;
import dev.featuresink.common.faults.ClusterJob;
import dev.featuresink.common.faults.Faults;
import dev.featuresink.common.faults.Step;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Real storage that is full, read-only or away, while writers write and while the committer
 * commits.
 */
class LanceStorageOutageITCase {
    private abstract static class Outages extends ClusterFaultSuite<LanceTestTable> {
        /** Has the storage fail at a step, until the job has failed over. */
        final void survives(Step step, Faults.Fault outage, Faults.Fault repair) throws Exception {
            ClusterJob job =
                    job().set("restart-strategy.fixed-delay.delay", "200 ms").start(scene.sink());
            commit(job.send(100), 100);
            faults.at(step, outage);
            job.send(200).tryCheckpoint();
            job.awaitRestarts(1);
            repair.strike();
            job.finishAt(300);

            scene.assertRowsAndNoOrphans(ids(0, 300));
        }
    }

    @Nested
    class OnDisk extends Outages {
        private Path disk;

        @Override
        protected LanceTestTable newTable(Path directory) throws Exception {
            disk = directory;
            int exit =
                    new ProcessBuilder(
                                    "sh",
                                    "-c",
                                    "mount -t tmpfs -o size=4m tmpfs \"$0\"",
                                    disk.toString())
                            .start()
                            .waitFor();
            assumeTrue(
                    exit == 0 || "true".equals(System.getenv("CI")),
                    "Skipped: it takes the right to mount a small tmpfs.");
            assertThat(exit).as("mount's exit code").isZero();
            open.add(() -> run("umount", "-l", disk.toString()));
            return new LanceTestTable(disk);
        }

        @ParameterizedTest
        @EnumSource(names = {"MID_FILE", "BEFORE_COMMIT", "REQUEST_IN_FLIGHT", "BEFORE_RECEIPT"})
        void fullDiskLosesNothing(Step step) throws Exception {
            Path filler = disk.resolve("filler");
            survives(
                    step,
                    () ->
                            assertThatThrownBy(() -> Files.write(filler, new byte[5 << 20]))
                                    .hasMessageContaining("No space left"),
                    () -> Files.delete(filler));
        }

        @ParameterizedTest
        @EnumSource(names = {"BEFORE_COMMIT", "REQUEST_IN_FLIGHT"})
        void readOnlyDiskLosesNothing(Step step) throws Exception {
            survives(
                    step,
                    () -> run("mount", "-o", "remount,ro", disk.toString()),
                    () -> run("mount", "-o", "remount,rw", disk.toString()));
        }

        private static void run(String... command) throws Exception {
            OutsidePrograms.outputOf(new ProcessBuilder(command));
        }
    }

    @Nested
    class OnS3 extends Outages {
        private MinioServer minio;

        @Override
        protected LanceTestTable newTable(Path directory) throws Exception {
            minio = MinioServer.startIn(directory);
            open.add(minio);
            Map<String, String> storage = new HashMap<>(minio.storageOptions());
            storage.put("client_max_retries", "1");
            return new LanceTestTable(minio.path("table.lance"), storage);
        }

        @ParameterizedTest
        @EnumSource(names = {"MID_FILE", "REQUEST_IN_FLIGHT", "BEFORE_RECEIPT"})
        void serverThatIsAwayLosesNothing(Step step) throws Exception {
            survives(step, minio::stop, minio::start);
        }
    }
}

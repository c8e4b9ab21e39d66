package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.testutils.InMemoryReporter;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.testutils.logging.LoggerAuditingExtension;
import org.apache.flink.util.function.FunctionUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.event.Level;

/** A real job beside a rival, on storage that answers slowly. */
class SlowCommitITCase {
    @RegisterExtension
    final LoggerAuditingExtension log =
            new LoggerAuditingExtension("dev.featuresink.common.sink.GlobalCommitter", Level.WARN);

    /** A row of the table. */
    public record Item(long id) {}

    @Test
    void aLostRaceIsCountedAndNamedAsTheCause(@TempDir Path directory) throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory);
                S3Proxy proxy = new S3Proxy(minio.endpoint());
                DirectJob rival =
                        DirectJob.of(
                                TableLocation.of(minio.path("t.lance"), minio.storageOptions()),
                                "id BIGINT")) {
            rival.put(1L).commit();
            AtomicBoolean overtaken = new AtomicBoolean();
            proxy.delayEachRequest(Duration.ofMillis(30));
            proxy.inject(
                    FunctionUtils.uncheckedFunction(
                            request -> {
                                if (request.toString().matches("PUT .*manifest")
                                        && !overtaken.getAndSet(true)) {
                                    rival.put(2L).commit();
                                }
                                return S3Proxy.Fault.NONE;
                            }));
            InMemoryReporter metrics = InMemoryReporter.createWithRetainedMetrics();
            StreamExecutionEnvironment env =
                    StreamExecutionEnvironment.createLocalEnvironment(
                            1,
                            metrics.addToConfiguration(new Configuration())
                                    .set(JobManagerOptions.BIND_HOST, "127.0.0.1")
                                    .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                                    .set(TaskManagerOptions.BIND_HOST, "127.0.0.1"));
            env.enableCheckpointing(100);
            env.fromData(new Item(3))
                    .sinkTo(
                            LanceSink.builder(Item.class)
                                    .setPath(minio.path("t.lance"))
                                    .setStorageOptions(proxy.inPlaceOf(minio.storageOptions()))
                                    .build());
            JobID job = env.execute().getJobID();
            assertThat(metrics.findMetrics(job, "lance.commitConflicts").values())
                    .map(metric -> ((Counter) metric).getCount())
                    .containsExactly(1L);
            assertThat(log.getMessages())
                    .singleElement()
                    .asString()
                    .contains(
                            "t.lance took",
                            "'execution.checkpointing.interval' of 100 ms",
                            "lost 1 races");
        }
    }
}

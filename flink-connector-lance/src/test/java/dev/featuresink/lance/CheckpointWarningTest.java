package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.testutils.logging.LoggerAuditingExtension;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.event.Level;

class CheckpointWarningTest {
    @RegisterExtension
    final LoggerAuditingExtension log =
            new LoggerAuditingExtension("dev.featuresink.common.sink.JobChecks", Level.WARN);

    @ParameterizedTest
    @CsvSource({"false,false,1", "false,true,0", "true,false,0"})
    void onlyAnUnboundedJobWithoutCheckpointsIsWarned(
            boolean bounded, boolean checkpoints, int warnings, @TempDir Path directory) {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment();
        if (checkpoints) {
            env.enableCheckpointing(1_000);
        }
        DataStream<String> lines =
                bounded ? env.fromData("a") : env.socketTextStream("127.0.0.1", 1);
        lines.map(Line::new)
                .sinkTo(LanceSink.builder(Line.class).setPath(directory.toString()).build());
        env.getStreamGraph();

        assertThat(log.getMessages())
                .hasSize(warnings)
                .allMatch(message -> message.contains("execution.checkpointing.interval"));
    }

    /** The job is only planned, never run. */
    public record Line(String text) {}
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.ContenderProcess;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Whether memory grows with the rows of one checkpoint. Each figure has a new JVM. */
final class PeakMemory {
    /** Small, fixed and touched at the start, so that the collector's moods hide nothing. */
    private static final List<String> HEAP = List.of("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch");

    private PeakMemory() {}

    /** A job whose only commit is at its end. */
    private record OneCommit(SinkTrial sink) implements JobTrial {
        @Override
        public void define(StreamExecutionEnvironment env, long rows, Path directory) {
            env.getCheckpointConfig().disableCheckpointing();
            sink.define(env, rows, directory);
        }

        @Override
        public long countRows(JobExecutionResult job, Path directory) {
            return sink.countRows(job, directory);
        }
    }

    static void run(Settings settings) throws IOException {
        Table table = new Table("workload", "rows", "peak MB", "at 10 × the rows", "growth");
        for (Workload workload : List.of(Workload.VECTORS_768, Workload.SCALARS)) {
            long rows = settings.scaled(workload.rows() / 2);
            double few = peakMegabytes(settings, workload, rows);
            double many = peakMegabytes(settings, workload, 10 * rows);
            table.row(
                    workload.label(),
                    Table.format("%,d", rows),
                    Table.format("%,.0f", few),
                    Table.format("%,.0f", many),
                    Table.format("%+.1f%%", 100 * (many / few - 1)));
        }
        settings.report("memory.md", table.toString());
    }

    private static double peakMegabytes(Settings settings, Workload workload, long rows)
            throws IOException {
        try (ContenderProcess process = new ContenderProcess(workload.label(), HEAP)) {
            Trial trial = new OneCommit(new SinkTrial(workload, false));
            return process.run(trial, rows, settings.directory()).peakBytes() / 1e6;
        }
    }
}

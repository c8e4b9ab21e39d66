package dev.featuresink.e2e.benchmark;

import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** What the job costs without a sink. */
public record DiscardTrial(Workload workload, boolean sql) implements JobTrial {

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        if (sql) {
            Generate.insert(env, workload, rows, Map.of("connector", "blackhole"));
        } else {
            Generate.stream(env, workload, rows).sinkTo(new DiscardingSink<>());
        }
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) {
        return Generate.count(job);
    }
}

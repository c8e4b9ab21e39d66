package dev.featuresink.e2e.benchmark;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A trial that is one Flink job, timed from its submission to its end. */
public interface JobTrial extends Trial {

    void define(StreamExecutionEnvironment env, long rows, Path directory) throws Exception;

    long countRows(JobExecutionResult job, Path directory) throws Exception;

    @Override
    default Prepared prepare(long rows, Path directory) throws Exception {
        StreamExecutionEnvironment env = Cluster.environment();
        define(env, rows, directory);
        Callable<JobExecutionResult> job = Cluster.plan(env);
        return () -> {
            JobExecutionResult result = job.call();
            return () -> countRows(result, directory);
        };
    }
}

package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.LanceSink;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.lance.Dataset;

/** The Lance sink. Its only options say which column is a vector or a blob. */
record SinkTrial(Workload workload, boolean sql) implements JobTrial {

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        Map<String, String> options = new HashMap<>(Map.of("path", directory.toString()));
        if (workload.dimension() > 0) {
            options.put(
                    "fields." + Workload.VECTOR_COLUMN + ".dimension",
                    String.valueOf(workload.dimension()));
        } else if (workload == Workload.BLOBS) {
            options.put("fields." + Workload.BLOB_COLUMN + ".blob", "true");
        }
        if (sql) {
            options.put("connector", "lance");
            Generate.insert(env, workload, rows, options);
        } else {
            Generate.stream(env, workload, rows)
                    .sinkTo(
                            LanceSink.builder()
                                    .setSchema(workload.rowType())
                                    .setOptions(options)
                                    .build());
        }
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) {
        return rowsOf(directory);
    }

    static long rowsOf(Path directory) {
        try (Dataset table = Dataset.open().uri(directory.toString()).build()) {
            return table.countRows();
        }
    }
}

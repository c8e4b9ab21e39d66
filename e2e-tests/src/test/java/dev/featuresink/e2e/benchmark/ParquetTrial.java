package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.formats.parquet.row.ParquetRowDataBuilder;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.LocalInputFile;

/** Flink's {@code FileSink} with Parquet, which makes files but no table. */
public record ParquetTrial(Workload workload) implements JobTrial {

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        Generate.stream(env, workload, rows)
                .sinkTo(
                        FileSink.forBulkFormat(
                                        new org.apache.flink.core.fs.Path(directory.toUri()),
                                        ParquetRowDataBuilder.createWriterFactory(
                                                workload.rowType(), hadoop(), true))
                                .build());
    }

    /** Timestamps as numbers, which is faster than the legacy form that is the default. */
    private static Configuration hadoop() {
        Configuration hadoop = new Configuration();
        hadoop.setBoolean("parquet.write.int64.timestamp", true);
        hadoop.set("parquet.timestamp.time.unit", "micros");
        return hadoop;
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) throws IOException {
        long rows = 0;
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.filter(ParquetTrial::isCommitted).toList()) {
                try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(file))) {
                    rows += reader.getRecordCount();
                }
            }
        }
        return rows;
    }

    private static boolean isCommitted(Path file) {
        return file.getFileName().toString().startsWith("part-");
    }
}

package dev.featuresink.e2e.benchmark.zarr;

import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.zarr.Formats;
import dev.featuresink.zarr.ZarrSink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** The sink on a grid of 100 × 100 floats, all in one commit. */
record GridSinkTrial() implements JobTrial {
    static final int CELLS = 10_000;

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        RowType schema = Formats.schema("t DATE, y INT, x INT, v FLOAT");
        env.getCheckpointConfig().disableCheckpointing();
        env.fromSequence(0, rows - 1)
                .map(
                        n ->
                                (RowData)
                                        GenericRowData.of(
                                                (int) (n / CELLS),
                                                (int) (n / 100 % 100),
                                                (int) (n % 100),
                                                ThreadLocalRandom.current().nextFloat()),
                        InternalTypeInfo.of(schema))
                .sinkTo(
                        ZarrSink.builder()
                                .setPath(directory.toString())
                                .setSchema(schema)
                                .setGrid("t", "y", "x")
                                .setCoordinateRange("y", 0, 99, 1)
                                .setCoordinateRange("x", 0, 99, 1)
                                .build());
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) throws IOException {
        return SinkTrial.length(directory, "v") * CELLS;
    }
}

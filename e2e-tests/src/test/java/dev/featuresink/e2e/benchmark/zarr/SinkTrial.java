package dev.featuresink.e2e.benchmark.zarr;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSinkBuilder;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;

/** The sink on the 128-float workload. */
record SinkTrial(String compression, boolean checkpoints, boolean sharded) implements JobTrial {
    static final Workload WORKLOAD = Workload.VECTORS_128;
    static final int CHUNK_ROWS = 8192;
    static final int SHARD_ROWS = 8 * CHUNK_ROWS;
    static final int ZSTD_LEVEL = 1;

    /** A store of one uncompressed chunk for each array, from which the rivals take their rows. */
    static Path sample(Path directory) throws Exception {
        Path store = directory.resolve("sample");
        new SinkTrial("none", true, false).prepare(CHUNK_ROWS, store).run();
        return store;
    }

    static long length(Path store, String array) throws IOException {
        return new ObjectMapper()
                .readTree(store.resolve(array).resolve("zarr.json").toFile())
                .at("/shape/0")
                .asLong();
    }

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        if (!checkpoints) {
            env.getCheckpointConfig().disableCheckpointing();
        }
        ZarrSinkBuilder<RowData> sink =
                ZarrSink.builder()
                        .setPath(directory.toString())
                        .setSchema(WORKLOAD.rowType())
                        .setVectorDimension(Workload.VECTOR_COLUMN, WORKLOAD.dimension())
                        .setChunkLength("row", CHUNK_ROWS)
                        .setCompression(compression);
        if (sharded) {
            sink.setShardLength("row", SHARD_ROWS);
        }
        Generate.stream(env, WORKLOAD, rows).sinkTo(sink.build());
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) throws IOException {
        return length(directory, Workload.VECTOR_COLUMN);
    }
}

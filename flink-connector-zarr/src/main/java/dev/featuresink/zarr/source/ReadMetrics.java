package dev.featuresink.zarr.source;

import dev.featuresink.zarr.format.ChunkReader;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** Counts the chunks that one thread reads. */
record ReadMetrics(Counter chunks, Counter compressedBytes, Counter decodedBytes)
        implements ChunkReader.Listener {
    static ReadMetrics in(MetricGroup group) {
        return new ReadMetrics(
                group.counter("chunksRead"),
                group.counter("compressedBytesRead"),
                group.counter("decodedBytesRead"));
    }

    @Override
    public void chunkRead(long stored, long decoded) {
        chunks.inc();
        compressedBytes.inc(stored);
        decodedBytes.inc(decoded);
    }
}

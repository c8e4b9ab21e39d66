package dev.featuresink.zarr.source;

import dev.featuresink.zarr.format.ChunkReader;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;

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

    /** The same for a reader, which also has Flink's standard count of bytes. */
    static ChunkReader.Listener ofReader(SourceReaderMetricGroup group) {
        ReadMetrics chunks = in(group);
        Counter numBytesIn = group.getIOMetricGroup().getNumBytesInCounter();
        return (storedBytes, decodedBytes) -> {
            // From an object store, the variables of a tile are read in parallel.
            synchronized (chunks) {
                chunks.chunkRead(storedBytes, decodedBytes);
                numBytesIn.inc(storedBytes);
            }
        };
    }
}

package dev.featuresink.lance.sink;

import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/** When a writer starts a new file, and how much memory it may hold. */
@Internal
public record WriteLimits(long maxRowsPerFile, long maxBytesPerFile, long bufferBytes)
        implements Serializable {
    WriteLimits withBuffer(long bytes) {
        return new WriteLimits(maxRowsPerFile, maxBytesPerFile, bytes);
    }
}

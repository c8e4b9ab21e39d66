package dev.featuresink.lance.sink;

import org.apache.flink.annotation.Internal;
import java.io.Serializable;

/** When a writer starts a new file, and how much memory it may hold. */
@Internal
public record WriteLimits(long maxRowsPerFile, long maxBytesPerFile, long bufferBytes)
        implements Serializable {}

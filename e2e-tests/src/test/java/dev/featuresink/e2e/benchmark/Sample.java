package dev.featuresink.e2e.benchmark;

import java.io.Serializable;

/** What one run cost. The peak is the process's resident memory, or NaN outside Linux. */
public record Sample(double wallSeconds, double cpuSeconds, long bytesWritten, double peakBytes)
        implements Serializable {}

package dev.featuresink.e2e.benchmark;

import java.util.List;

/** One contender's runs on one workload. */
public record Result(String workload, String contender, long rows, List<Sample> samples) {

    public Statistics wallSeconds() {
        return Statistics.of(samples, Sample::wallSeconds);
    }

    public Statistics cpuSeconds() {
        return Statistics.of(samples, Sample::cpuSeconds);
    }

    public Statistics megabytesWritten() {
        return Statistics.of(samples, sample -> sample.bytesWritten() / 1e6);
    }

    public Statistics peakMegabytes() {
        return Statistics.of(samples, sample -> sample.peakBytes() / 1e6);
    }

    public double rowsPerSecond() {
        return rows / wallSeconds().median();
    }
}

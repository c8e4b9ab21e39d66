package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.file.PathUtils;

/** Measures a trial in this process. */
final class Meter {
    private static final Path STATUS = Path.of("/proc/self/status");

    private Meter() {}

    static Sample measure(Trial trial, long rows, Path directory) throws Exception {
        Trial.Prepared prepared = trial.prepare(rows, directory);
        System.gc();
        resetPeak();
        long cpu = cpuNanos();
        long start = System.nanoTime();
        Trial.Outcome outcome = prepared.run();
        double wallSeconds = (System.nanoTime() - start) / 1e9;
        double cpuSeconds = (cpuNanos() - cpu) / 1e9;
        double peakBytes = peakBytes();
        long found = outcome.countRows();
        if (found != rows) {
            throw new IllegalStateException(
                    "Expected %d rows, but found %d.".formatted(rows, found));
        }
        return new Sample(wallSeconds, cpuSeconds, PathUtils.sizeOfDirectory(directory), peakBytes);
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static void resetPeak() throws IOException {
        if (Files.exists(STATUS)) {
            Files.writeString(STATUS.resolveSibling("clear_refs"), "5");
        }
    }

    private static double peakBytes() throws IOException {
        if (!Files.exists(STATUS)) {
            return Double.NaN;
        }
        return Files.readAllLines(STATUS).stream()
                .filter(line -> line.startsWith("VmHWM:"))
                .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) * 1024.0)
                .findFirst()
                .orElseThrow();
    }
}

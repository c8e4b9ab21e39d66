package dev.featuresink.e2e.benchmark;

import java.nio.file.Path;
import org.apache.commons.io.file.PathUtils;

/** Measures a trial in this process. */
final class Meter {
    private static final long IDLE_MILLIS = 50;

    private Meter() {}

    static Sample measure(Trial trial, long rows, Path directory) throws Exception {
        Trial.Prepared prepared = trial.prepare(rows, directory);
        System.gc();
        ResidentMemory.resetPeak();
        long cpu = cpuNanos();
        long start = System.nanoTime();
        Trial.Outcome outcome = prepared.run();
        double wallSeconds = (System.nanoTime() - start) / 1e9;
        double cpuSeconds = (cpuNanos() - cpu) / 1e9;
        double peakBytes = ResidentMemory.peakBytes(ProcessHandle.current().pid());
        long found = outcome.countRows();
        if (found != rows) {
            throw new IllegalStateException(
                    "Expected %d rows, but found %d.".formatted(rows, found));
        }
        awaitIdle();
        return new Sample(wallSeconds, cpuSeconds, PathUtils.sizeOfDirectory(directory), peakBytes);
    }

    /** The JIT compiler may still be at work, and would take a core from the next contender. */
    private static void awaitIdle() throws InterruptedException {
        for (int i = 0; i < 40; i++) {
            long before = cpuNanos();
            Thread.sleep(IDLE_MILLIS);
            if (cpuNanos() - before < IDLE_MILLIS * 1_000_000 / 2) {
                return;
            }
        }
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }
}

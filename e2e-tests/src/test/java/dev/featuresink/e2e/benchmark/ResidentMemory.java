package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The high-water mark of a process's resident memory, which only Linux tells. */
public final class ResidentMemory {
    private ResidentMemory() {}

    /** Starts this process's mark afresh. */
    static void resetPeak() throws IOException {
        Path switches = Path.of("/proc/self/clear_refs");
        if (Files.exists(switches)) {
            Files.writeString(switches, "5");
        }
    }

    /** NaN outside Linux. */
    public static double peakBytes(long pid) throws IOException {
        Path status = Path.of("/proc/" + pid + "/status");
        if (!Files.exists(status)) {
            return Double.NaN;
        }
        return Files.readAllLines(status).stream()
                .filter(line -> line.startsWith("VmHWM:"))
                .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) * 1024.0)
                .findFirst()
                .orElseThrow();
    }
}

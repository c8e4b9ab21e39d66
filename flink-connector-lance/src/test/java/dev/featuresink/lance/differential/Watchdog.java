package dev.featuresink.lance.differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Timer;
import java.util.TimerTask;
import java.util.stream.Stream;

/** Ends a child that hangs, or that would take the machine's memory. -Xmx does not bind Lance. */
final class Watchdog {
    private static final Duration LONGEST = Duration.ofMinutes(5);
    private static final long MOST_KILOBYTES = 4 << 20;

    private final Timer timer = new Timer(true);
    private volatile String verdict;

    Watchdog(ProcessHandle child) {
        Instant deadline = Instant.now().plus(LONGEST);
        TimerTask look =
                new TimerTask() {
                    @Override
                    public void run() {
                        List<ProcessHandle> family =
                                Stream.concat(Stream.of(child), child.children()).toList();
                        boolean late = Instant.now().isAfter(deadline);
                        if (late
                                || family.stream().mapToLong(Watchdog::kilobytes).sum()
                                        > MOST_KILOBYTES) {
                            verdict = late ? "hung" : "took more than 4 GB";
                            family.forEach(ProcessHandle::destroyForcibly);
                        }
                    }
                };
        timer.schedule(look, 250, 250);
    }

    private static long kilobytes(ProcessHandle process) {
        try {
            return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
                    .filter(line -> line.startsWith("VmRSS:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .sum();
        } catch (IOException e) {
            // The process has ended, or this is not Linux.
            return 0;
        }
    }

    /** Returns what the child did, if it was ended for that. */
    Optional<String> stop() {
        timer.cancel();
        return Optional.ofNullable(verdict);
    }
}

package dev.featuresink.e2e.benchmark.lance;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobExecutionResult;

/** Adds up the CPU time of the committer's task threads. It has to look while they are alive. */
final class CommitterClock implements AutoCloseable {
    private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private final Map<Long, Long> nanos = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

    /**
     * Runs a job, and notes its committer's seconds beside its warehouse, where the benchmark's own
     * process finds them.
     */
    static void time(Callable<JobExecutionResult> job, String warehouse) throws Exception {
        try (CommitterClock clock = new CommitterClock()) {
            job.call();
            Files.writeString(Path.of(warehouse + ".committer"), String.valueOf(clock.seconds()));
        }
    }

    static double lastSeconds(String warehouse) throws IOException {
        return Double.parseDouble(Files.readString(Path.of(warehouse + ".committer")));
    }

    private CommitterClock() {
        timer.scheduleAtFixedRate(this::findThreads, 0, 200, TimeUnit.MILLISECONDS);
        timer.scheduleAtFixedRate(this::readClocks, 0, 5, TimeUnit.MILLISECONDS);
    }

    private void findThreads() {
        for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
            if (thread != null && thread.getThreadName().contains("Committer")) {
                nanos.putIfAbsent(thread.getThreadId(), 0L);
            }
        }
    }

    private void readClocks() {
        nanos.replaceAll((thread, before) -> Math.max(before, threads.getThreadCpuTime(thread)));
    }

    private double seconds() {
        return nanos.values().stream().mapToLong(Long::longValue).sum() / 1e9;
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}

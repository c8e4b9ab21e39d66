package dev.featuresink.e2e.benchmark.lance;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Adds up the CPU time of the committer's task threads. It has to look while they are alive. */
final class CommitterClock implements AutoCloseable {
    private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private final Map<Long, Long> nanos = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

    CommitterClock() {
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

    double seconds() {
        return nanos.values().stream().mapToLong(Long::longValue).sum() / 1e9;
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}

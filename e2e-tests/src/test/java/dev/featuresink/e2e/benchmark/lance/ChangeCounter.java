package dev.featuresink.e2e.benchmark.lance;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.runtime.jobmaster.JobResult;

/** Counts the rows that reach the end of a job in this process. */
final class ChangeCounter {
    private static final Duration PATIENCE = Duration.ofMinutes(3);
    private static final LongAdder ROWS = new LongAdder();

    private ChangeCounter() {}

    /** A filter that lets nothing pass. */
    static boolean count(Object row) {
        ROWS.increment();
        return false;
    }

    static void reset() {
        ROWS.reset();
    }

    static long counted() {
        return ROWS.sum();
    }

    /** Waits for so many rows, and fails as soon as the job does. */
    static void await(CompletableFuture<JobResult> job, long rows) throws Exception {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (counted() < rows) {
            if (job.isDone() || System.nanoTime() > deadline) {
                throw new IllegalStateException(
                        "The job gave %d of %d rows.".formatted(counted(), rows),
                        job.isDone() ? job.get().getSerializedThrowable().orElse(null) : null);
            }
            LockSupport.parkNanos(300_000);
        }
    }
}

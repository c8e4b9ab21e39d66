package dev.featuresink.common.faults;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

/** Work on a thread of its own that halts at a step, as a paused process would. */
public final class Stall {
    private final CompletableFuture<Boolean> halted = new CompletableFuture<>();
    private final CountDownLatch woken = new CountDownLatch(1);
    private final CompletableFuture<Optional<Exception>> ended = new CompletableFuture<>();

    private volatile boolean killed;

    /** Returns once the work has halted at the step, or has ended without passing it. */
    Stall(Faults faults, Step step, Faults.Fault work) {
        faults.at(
                step,
                () -> {
                    halted.complete(true);
                    woken.await();
                    if (killed) {
                        throw new Faults.Crash(step);
                    }
                });
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                work.strike();
                                ended.complete(Optional.empty());
                            } catch (Exception e) {
                                ended.complete(Optional.of(e));
                            } finally {
                                ended.completeExceptionally(
                                        new AssertionError("The stalled work died"));
                                halted.complete(false);
                            }
                        },
                        "stalled");
        thread.setDaemon(true);
        thread.start();
        halted.join();
    }

    boolean hasHalted() {
        return halted.join();
    }

    /** Makes the work crash where it halted. */
    Optional<Exception> kill() {
        killed = true;
        return wake();
    }

    /** Lets the work run to its end, and returns how it failed. */
    public Optional<Exception> wake() {
        woken.countDown();
        return ended.join();
    }
}

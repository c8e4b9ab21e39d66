package dev.featuresink.common.testing;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Lets requests through in waves, and counts those. A wave leaves once the one before is answered
 * and no further request has come for a while. So it holds every request that waits for no other,
 * and the count is that of the round trips.
 *
 * <p>A client that stalls can split a wave, which only makes the count too high.
 */
final class Waves {
    private static final long QUIET_NANOS = Duration.ofMillis(150).toNanos();

    private int count;
    private int waiting;
    private int unanswered;
    private long lastEventNanos;

    synchronized void enter() throws InterruptedException {
        int own = count + 1;
        waiting++;
        lastEventNanos = System.nanoTime();
        while (count < own) {
            long left = lastEventNanos + QUIET_NANOS - System.nanoTime();
            if (unanswered == 0 && left <= 0) {
                count++;
                unanswered = waiting;
                waiting = 0;
                notifyAll();
            } else {
                TimeUnit.NANOSECONDS.timedWait(this, left > 0 ? left : QUIET_NANOS);
            }
        }
    }

    synchronized void leave() {
        unanswered--;
        lastEventNanos = System.nanoTime();
    }

    synchronized int count() {
        return count;
    }
}

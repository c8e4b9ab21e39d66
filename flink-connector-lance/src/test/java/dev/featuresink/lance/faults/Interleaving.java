package dev.featuresink.lance.faults;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Hooks;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/**
 * Runs actions on threads of their own, one at a time, and switches between them at storage calls.
 * All choices come from one seed, so a schedule can be repeated.
 */
final class Interleaving {
    private final Random random;
    private final double switches;
    private final double failures;
    private final Runnable afterEachWrite;
    private final List<Actor> paused = new ArrayList<>();
    private final Semaphore schedulersTurn = new Semaphore(0);
    private final Consumer<String> trace;
    private boolean calm;

    /** Some work on the table, through the store that it is given. */
    interface Action {
        void on(ObjectStore store) throws Exception;
    }

    /** The storage has done what it was asked, and then reports a failure. */
    static final class LostReply extends IOException {
        private static final long serialVersionUID = 1L;
    }

    /** Stands for a killed process. Whatever the actor tries afterwards has no effect. */
    static final class Killed extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private final class Actor {
        private final String name;
        private final Semaphore turn = new Semaphore(0);
        private boolean killed;
        private boolean hit;
        private Throwable failure;

        Actor(String name) {
            this.name = name;
        }

        void before(String call) {
            if (killed) {
                throw new Killed();
            }
            // A pause before a write is the likeliest to do harm.
            if (!calm && random.nextDouble() < (isWrite(call) ? 3 * switches : switches)) {
                trace.accept(name + " pauses before " + call);
                pause();
            }
        }

        private void pause() {
            paused.add(this);
            schedulersTurn.release();
            turn.acquireUninterruptibly();
        }

        boolean repeats(String key) {
            if (calm || random.nextDouble() >= 8 * failures) {
                return false;
            }
            trace.accept(name + " pauses, and will then repeat its put of " + key);
            pause();
            return true;
        }

        void after(String call) throws IOException {
            if (isWrite(call)) {
                afterEachWrite.run();
            }
            if (!calm && random.nextDouble() < (isWrite(call) ? 8 * failures : failures)) {
                hit = true;
                killed = random.nextBoolean();
                trace.accept(name + (killed ? " is killed after " : " loses the reply to ") + call);
                if (killed) {
                    throw new Killed();
                }
                throw new LostReply();
            }
        }
    }

    Interleaving(Random random, Runnable afterEachWrite, Consumer<String> trace) {
        this.random = random;
        this.afterEachWrite = afterEachWrite;
        this.trace = trace;
        switches = List.of(0.02, 0.05, 0.12).get(random.nextInt(3));
        failures = List.of(0.0, 0.003, 0.012).get(random.nextInt(3));
    }

    private static boolean isWrite(String call) {
        return call.startsWith("put")
                || call.startsWith("stage")
                || (call.startsWith("delete") && !call.endsWith("[]"));
    }

    int pausedActors() {
        return paused.size();
    }

    /**
     * Runs an action until it first pauses. An injected fault ends it quietly, and any other one
     * fails the test.
     */
    void start(String name, ObjectStore store, Action action) {
        Actor actor = new Actor(name);
        Thread thread =
                new Thread(
                        () -> {
                            actor.turn.acquireUninterruptibly();
                            try {
                                action.on(
                                        Hooks.repeating(
                                                Hooks.around(
                                                        store,
                                                        actor::before,
                                                        actor::after,
                                                        order ->
                                                                Collections.shuffle(order, random)),
                                                actor::repeats));
                            } catch (IOException | Killed e) {
                                actor.failure = actor.hit ? null : e;
                            } catch (Exception | AssertionError e) {
                                actor.failure = e;
                            } finally {
                                schedulersTurn.release();
                            }
                        },
                        name);
        thread.setDaemon(true);
        thread.start();
        trace.accept(name + " starts");
        run(actor);
    }

    /** Lets one of the paused actors go on. */
    void resumeOne() {
        Actor actor = paused.remove(random.nextInt(paused.size()));
        trace.accept(actor.name + " goes on");
        run(actor);
    }

    /** Lets all end, with no more pauses or faults from here on. */
    void calmDown() {
        calm = true;
        while (!paused.isEmpty()) {
            resumeOne();
        }
    }

    private void run(Actor actor) {
        actor.turn.release();
        schedulersTurn.acquireUninterruptibly();
        if (actor.failure != null) {
            throw new AssertionError(actor.name + " failed without cause", actor.failure);
        }
    }
}

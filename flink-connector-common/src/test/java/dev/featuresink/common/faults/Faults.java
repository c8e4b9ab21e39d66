package dev.featuresink.common.faults;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The faults that a test has armed. Each strikes once, in the order in which it was armed. */
public final class Faults {
    /** What happens at a step. */
    public interface Fault {
        void strike() throws Exception;
    }

    /** Stands for a killed process: the product neither catches nor retries it. */
    public static final class Crash extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Crash(Step step) {
            super("Injected crash at " + step);
        }
    }

    private record Armed(Step step, Fault fault) {}

    private final List<Armed> armed = new ArrayList<>();
    private volatile boolean writersLeaveFiles = true;

    public synchronized void at(Step step, Fault fault) {
        armed.add(new Armed(step, fault));
    }

    public void crashAt(Step step) {
        at(
                step,
                () -> {
                    throw new Crash(step);
                });
    }

    public void storageErrorAt(Step step) {
        at(
                step,
                () -> {
                    throw new IOException("Injected storage error at " + step);
                });
    }

    /** Lets writers tidy up when they are closed, which a killed one can't. */
    public void letWritersTidyUp() {
        writersLeaveFiles = false;
    }

    boolean writersLeaveFiles() {
        return writersLeaveFiles;
    }

    public synchronized List<Step> yetToStrike() {
        return armed.stream().map(Armed::step).toList();
    }

    synchronized void disarm() {
        armed.clear();
    }

    void pass(Step step) throws IOException {
        Optional<Armed> next;
        synchronized (this) {
            next = armed.stream().filter(each -> each.step() == step).findFirst();
            next.ifPresent(armed::remove);
        }
        try {
            if (next.isPresent()) {
                next.get().fault().strike();
            }
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException("The fault at " + step + " was cut short", e);
        }
    }
}

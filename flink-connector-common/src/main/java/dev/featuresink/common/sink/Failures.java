package dev.featuresink.common.sink;

import dev.featuresink.common.UnrecoverableException;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** Tells Flink which failures a restart would only repeat. */
final class Failures {
    private Failures() {}

    static RuntimeException withoutRestart(UnrecoverableException failure) {
        return new SuppressRestartsException(failure);
    }
}

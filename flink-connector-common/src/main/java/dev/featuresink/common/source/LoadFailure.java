package dev.featuresink.common.source;

import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.ExceptionUtils;

/**
 * Carries what a load has thrown from the fetcher thread to the task. Flink hides it behind "One or
 * more fetchers have encountered exception", so the reader digs it out again.
 */
@Internal
public final class LoadFailure extends IOException {
    private static final long serialVersionUID = 1L;

    public LoadFailure(Exception cause) {
        super(cause);
    }

    /** What a reader throws in place of an exception from Flink's base class. */
    public static Exception unwrap(RuntimeException thrown) {
        Optional<UnrecoverableException> unrecoverable =
                ExceptionUtils.findThrowable(thrown, UnrecoverableException.class);
        if (unrecoverable.isPresent()) {
            return new SuppressRestartsException(unrecoverable.get());
        }
        return ExceptionUtils.findThrowable(thrown, LoadFailure.class)
                .map(failure -> (Exception) failure.getCause())
                .orElse(thrown);
    }
}

package dev.featuresink.common;

import org.apache.flink.annotation.Internal;

/**
 * A failure that a restart would only repeat, such as a row that does not fit its column. The
 * message names the cause and the remedy, and the job stops without a restart loop.
 */
@Internal
public class UnrecoverableException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnrecoverableException(String message) {
        super(message);
    }

    public UnrecoverableException(String message, Throwable cause) {
        super(message, cause);
    }
}

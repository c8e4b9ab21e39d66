package dev.featuresink.examples;

import java.util.Objects;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Prints why an example failed, without stack traces. */
public final class Failures {
    private Failures() {}

    /** Prints each cause that says something new, and returns the exit code. */
    public static int report(Exception failure) {
        StringBuilder text = new StringBuilder();
        for (Throwable cause : ExceptionUtils.getThrowableList(failure)) {
            String reason = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
            if (text.indexOf(reason) < 0) {
                text.append(text.isEmpty() ? "Error: " : "\n  because: ").append(reason);
            }
        }
        System.err.println(text);
        return 1;
    }
}

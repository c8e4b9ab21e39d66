package dev.featuresink.common.testing;

import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/**
 * Skips a test that missed an outside program, even if something caught the skip.
 *
 * <p>JUnit signals a skip with an exception. {@code catchThrowable} and its kin swallow that, and
 * another thread wraps it, so the test would go on to fail, or to pass without having run. JUnit
 * finds this class as a service, and applies it to every test.
 */
public final class KeepSkips
        implements BeforeEachCallback, TestExecutionExceptionHandler, AfterTestExecutionCallback {
    private static final AtomicReference<TestAbortedException> SKIP = new AtomicReference<>();

    /** The exception that skips the running test. */
    static TestAbortedException skip(String reason) {
        // Surefire counts skipped tests, but doesn't print why.
        System.err.println("Skipping a test: " + reason);
        TestAbortedException skip = new TestAbortedException(reason);
        SKIP.set(skip);
        return skip;
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        SKIP.set(null);
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure)
            throws Throwable {
        TestAbortedException skip = SKIP.getAndSet(null);
        throw skip == null ? failure : skip;
    }

    @Override
    public void afterTestExecution(ExtensionContext context) {
        TestAbortedException skip = SKIP.getAndSet(null);
        if (skip != null) {
            throw skip;
        }
    }
}

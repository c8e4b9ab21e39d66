package dev.featuresink.common.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/**
 * Lets CI's second run, which has the outside programs, leave out the test methods that have passed
 * without them. JUnit finds both classes as services, and each does nothing without its variable.
 */
public final class PassedTests {
    private PassedTests() {}

    private static Optional<Path> fileIn(String variable) {
        return Optional.ofNullable(System.getenv(variable)).map(Path::of);
    }

    /** Adds each method that passes, with all its parameters, to {@code RECORD_PASSED_TESTS}. */
    public static final class Recorder implements TestExecutionListener {
        private final Optional<Path> file;

        /** The tests and parameters that have failed or were skipped. */
        private final Set<UniqueId> open = ConcurrentHashMap.newKeySet();

        public Recorder() {
            this(fileIn("RECORD_PASSED_TESTS"));
        }

        Recorder(Optional<Path> file) {
            this.file = file;
        }

        @Override
        public void executionSkipped(TestIdentifier test, String reason) {
            open.add(test.getUniqueIdObject());
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            UniqueId id = test.getUniqueIdObject();
            if (result.getStatus() != TestExecutionResult.Status.SUCCESSFUL) {
                open.add(id);
            }
            if (file.isPresent()
                    && test.getSource().filter(MethodSource.class::isInstance).isPresent()
                    && open.stream().noneMatch(other -> other.hasPrefix(id))) {
                try {
                    Files.writeString(
                            file.get(),
                            id + "\n",
                            StandardOpenOption.CREATE,
                            StandardOpenOption.APPEND);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        }
    }

    /** Leaves out the methods that the file {@code OMIT_PASSED_TESTS} lists. */
    public static final class Filter implements PostDiscoveryFilter {
        private final Set<String> passed;

        public Filter() throws IOException {
            this(fileIn("OMIT_PASSED_TESTS"));
        }

        Filter(Optional<Path> file) throws IOException {
            passed = file.isEmpty() ? Set.of() : Set.copyOf(Files.readAllLines(file.get()));
        }

        @Override
        public FilterResult apply(TestDescriptor test) {
            return FilterResult.includedIf(!passed.contains(test.getUniqueId().toString()));
        }
    }
}

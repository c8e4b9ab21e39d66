package dev.featuresink.common.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

class PassedTestsTest {
    private static final List<String> RAN = new ArrayList<>();

    /** Only the test below runs these. */
    static class Samples {
        @Test
        void passes() {
            RAN.add("passes");
        }

        @Test
        void skips() {
            RAN.add("skips");
            assumeTrue(false);
        }

        @Test
        void fails() {
            RAN.add("fails");
            throw new AssertionError();
        }

        @ParameterizedTest
        @ValueSource(booleans = {false, true})
        void skipsOnce(boolean goesOn) {
            RAN.add("skips once");
            assumeTrue(goesOn);
        }

        @ParameterizedTest
        @ValueSource(ints = {1, 2})
        void passesTwice(int number) {
            RAN.add("passes " + number);
        }
    }

    private static List<String> run(Path record, Optional<Path> omit) throws IOException {
        RAN.clear();
        LauncherFactory.create(
                        LauncherConfig.builder()
                                .enableTestExecutionListenerAutoRegistration(false)
                                .enablePostDiscoveryFilterAutoRegistration(false)
                                .addPostDiscoveryFilters(new PassedTests.Filter(omit))
                                .build())
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(selectClass(Samples.class))
                                .build(),
                        new PassedTests.Recorder(Optional.of(record)));
        return RAN;
    }

    @Test
    void secondRunHasEveryMethodThatDidNotPassWhole(@TempDir Path directory) throws IOException {
        Path passed = directory.resolve("passed");

        assertThat(run(passed, Optional.empty())).hasSize(7);
        assertThat(run(directory.resolve("again"), Optional.of(passed)))
                .containsExactlyInAnyOrder("skips", "fails", "skips once", "skips once");
    }
}

package dev.featuresink.lance;

import dev.featuresink.common.testing.ArchitectureRules;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest extends ArchitectureRules {
    ArchitectureTest() {
        super(LanceSink.class);
    }

    @Test
    void theLogWorksWithoutFlink() {
        assertWorksWithoutFlink(List.of("dev.featuresink.lance.log.."));
    }

    @Test
    void dependenciesPointOneWay() {
        assertOneWay(
                "..lance.table..",
                "dev.featuresink.lance",
                "..lance.sink..",
                "..lance.arrow..",
                "..lance.log..");
    }
}

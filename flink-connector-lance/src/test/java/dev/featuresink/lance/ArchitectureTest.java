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
        assertWorksWithoutFlink(
                List.of(
                        "dev.featuresink.lance.log..",
                        "dev.featuresink.lance.upsert..",
                        "dev.featuresink.lance.cli.."));
    }

    @Test
    void dependenciesPointOneWay() {
        assertOneWay(
                "..lance.catalog..",
                "..lance.table..",
                "dev.featuresink.lance",
                "..lance.source..",
                "..lance.maintenance..",
                "..lance.sink..",
                "..lance.upsert..",
                "..lance.arrow..",
                "..lance.dataset..",
                "..lance.log..");
    }
}

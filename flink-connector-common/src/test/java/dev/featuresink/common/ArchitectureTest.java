package dev.featuresink.common;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import dev.featuresink.common.testing.ArchitectureRules;
import org.junit.jupiter.api.Test;

class ArchitectureTest extends ArchitectureRules {
    ArchitectureTest() {
        super(WriteMode.class);
    }

    @Test
    void theProtocolAndStorageWorkWithoutFlink() {
        assertWorksWithoutFlink(FLINK_FREE);
    }

    @Test
    void dependenciesPointOneWay() {
        assertOneWay(
                "..common.table..",
                "..common.options..",
                "..common.sink..",
                "..common.rows..",
                "..common.protocol..",
                "..common.storage..",
                "dev.featuresink.common");
    }

    @Test
    void noFormatIsKnownHere() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..lance..", "..zarr..", "org.apache.arrow..")
                .check(module);
    }
}

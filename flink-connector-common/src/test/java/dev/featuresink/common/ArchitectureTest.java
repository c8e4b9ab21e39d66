package dev.featuresink.common;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.testing.ArchitectureRules;
import java.util.List;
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
                "..common.lanes..",
                "..common.source..",
                "..common.sink..",
                "..common.rows..",
                "..common.protocol..",
                "..common.serde..",
                "..common.storage..",
                "dev.featuresink.common");
    }

    @Test
    void theRulesNoticeWhatBreaksThem() {
        assertThatThrownBy(() -> assertWorksWithoutFlink(List.of("..common.rows..")))
                .hasMessageContaining("RowData");
        assertThatThrownBy(() -> assertOneWay("..common.rows..", "..common.options.."))
                .hasMessageContaining("InputType");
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

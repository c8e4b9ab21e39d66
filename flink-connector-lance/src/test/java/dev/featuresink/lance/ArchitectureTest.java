package dev.featuresink.lance;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import dev.featuresink.common.testing.ArchitectureRules;
import dev.featuresink.lance.log.NotFoundException;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest extends ArchitectureRules {
    ArchitectureTest() {
        super(LanceSink.class);
    }

    @Test
    void theLogWorksWithoutFlink() {
        assertWorksWithoutFlink(
                Stream.of(
                                "cli",
                                "maintenance",
                                "log",
                                "audit",
                                "commit",
                                "upsert",
                                "dataset",
                                "format")
                        .map(name -> "dev.featuresink.lance." + name + "..")
                        .toList());
    }

    @Test
    void onlyOnePackageCallsLancesSdk() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..lance.dataset")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.lance..")
                .check(module);
    }

    @Test
    void dependenciesPointOneWay() {
        assertOneWay(
                "..lance.catalog..",
                "..lance.table..",
                "dev.featuresink.lance",
                "..lance.update..",
                "..lance.sink..",
                "..lance.merge..",
                "..lance.lookup..",
                "..lance.changes..",
                "..lance.source..",
                "..lance.filter..",
                "..lance.cli..",
                "..lance.maintenance..",
                "..lance.log..",
                "..lance.audit..",
                "..lance.commit",
                "..lance.upsert..",
                "..lance.commit.recovery",
                "..lance.arrow..",
                "dev.featuresink.lance.schema..",
                "..lance.dataset..",
                "..lance.format..");
    }

    /** It is public API, so it can't leave its package, but the lowest layers throw it too. */
    @Override
    protected Set<Class<?>> usableAnywhere() {
        return Set.of(NotFoundException.class);
    }
}

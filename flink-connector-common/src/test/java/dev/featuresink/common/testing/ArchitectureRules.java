package dev.featuresink.common.testing;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.featuresink.common.serde.JsonSerializer;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The rules that hold in every module. A module's test extends this and adds its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class ArchitectureRules {
    /** The packages of the common module that work without Flink on the class path. */
    protected static final List<String> FLINK_FREE =
            List.of(
                    "dev.featuresink.common",
                    "dev.featuresink.common.protocol..",
                    "dev.featuresink.common.serde..",
                    "dev.featuresink.common.storage..");

    /** The one class in those packages that needs Flink. The other classes may not use it. */
    private static final DescribedPredicate<JavaClass> FLINK_ADAPTER =
            JavaClass.Predicates.equivalentTo(JsonSerializer.class);

    /** The module's classes, without its tests. */
    protected final JavaClasses module;

    protected ArchitectureRules(Class<?> anyMainClass) {
        module =
                new ClassFileImporter()
                        .importUrl(
                                anyMainClass.getProtectionDomain().getCodeSource().getLocation());
    }

    /** Flink's marker annotations are allowed: the JVM ignores an annotation that it can't load. */
    protected final void assertWorksWithoutFlink(List<String> packages) {
        DescribedPredicate<JavaClass> flinkFree =
                resideInAnyPackage(
                                Stream.concat(packages.stream(), FLINK_FREE.stream())
                                        .toArray(String[]::new))
                        .and(DescribedPredicate.not(FLINK_ADAPTER));
        noClasses()
                .that()
                .resideInAnyPackage(packages.toArray(String[]::new))
                .and(DescribedPredicate.not(FLINK_ADAPTER))
                .should()
                .dependOnClassesThat(
                        resideInAnyPackage("org.apache.flink..", "dev.featuresink..")
                                .and(
                                        DescribedPredicate.not(
                                                flinkFree.or(
                                                        resideInAPackage(
                                                                "org.apache.flink.annotation")))))
                .check(module);
    }

    /** Classes that any package may use, whatever the order of the packages. */
    protected Set<Class<?>> usableAnywhere() {
        return Set.of();
    }

    private DescribedPredicate<JavaClass> isUsableAnywhere() {
        return JavaClass.Predicates.belongToAnyOf(usableAnywhere().toArray(Class<?>[]::new));
    }

    /** Each package may use only those after it. */
    protected final void assertOneWay(String... packages) {
        for (int i = 1; i < packages.length; i++) {
            noClasses()
                    .that()
                    .resideInAPackage(packages[i])
                    .should()
                    .dependOnClassesThat(
                            resideInAnyPackage(Arrays.copyOf(packages, i))
                                    .and(DescribedPredicate.not(isUsableAnywhere())))
                    .check(module);
        }
    }

    @Test
    protected void everyPublicTypeSaysWhetherItIsApi() {
        classes()
                .that()
                .arePublic()
                .and()
                .areTopLevelClasses()
                // The protobuf compiler writes those.
                .and()
                .haveSimpleNameNotEndingWith("Protos")
                .should()
                .beAnnotatedWith(PublicEvolving.class)
                .orShould()
                .beAnnotatedWith(Internal.class)
                .check(module);
    }

    @Test
    protected void publicMethodsOfTheApiTakeAndReturnNoInternalType() {
        assertThat(
                        module.stream()
                                .filter(type -> type.isAnnotatedWith(PublicEvolving.class))
                                .flatMap(type -> type.getCodeUnits().stream())
                                .filter(
                                        method ->
                                                method.getModifiers().contains(JavaModifier.PUBLIC))
                                .filter(method -> !method.isAnnotatedWith(Internal.class))
                                .flatMap(method -> method.getAllInvolvedRawTypes().stream()))
                .isNotEmpty()
                .noneMatch(type -> type.isAnnotatedWith(Internal.class));
    }

    @Test
    protected void packagesFormNoCycle() {
        slices().matching("dev.featuresink.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(DescribedPredicate.alwaysTrue(), isUsableAnywhere())
                .check(module);
    }

    @Test
    protected void everyPackageIsNullMarked() {
        assertThat(module.stream().map(JavaClass::getPackage).distinct())
                .allSatisfy(
                        found ->
                                assertThat(found.isAnnotatedWith(NullMarked.class))
                                        .as(found.getName())
                                        .isTrue());
    }
}

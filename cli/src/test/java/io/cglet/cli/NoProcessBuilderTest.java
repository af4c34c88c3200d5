package io.cglet.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

/** The JDK starts processes through a program of its own, which fails in a running JVM after an update in place. */
class NoProcessBuilderTest {
    @Test
    void theProductStartsNoProcessThroughTheJdk() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(Rehearsal.class) // no daemon runs it
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class, Process.class)
                .check(new ClassFileImporter()
                        .withImportOption(
                                place -> !place.contains("/test-classes/") && !place.contains("test-fixtures"))
                        .importPackages("io.cglet"));
    }
}

package io.cglet.cli;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.time.Clock;
import java.nio.file.Files;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The boundaries of docs/architecture.md that Maven's modules do not hold by themselves. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(place -> !place.contains("/test-classes/") && !place.contains("test-fixtures"))
            .importPackages("io.cglet");
    private static final String[] PURE = {"..agent.policy.."};

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            io.fabric8..               | ..agent.source.apiserver..
            org.bouncycastle..         | ..agent.source.apiserver..
            io.grpc..                  | ..agent.runtime.cri.. ..agent.base.net.. ..agent.managers.probe..
            io.netty..                 | ..agent.runtime.cri.. ..agent.base.net.. ..agent.managers.probe.. ..agent.server.kubelet..
            com.sun.jna..              | ..cgroupfs..
            picocli..                  | ..cli..
            ..cgroupfs.control..       | ..cgroupfs..
            ..cgroupfs.kernel..        | ..cgroupfs..
            ..agent.runtime.cri..      | ..agent.runtime.cri.. ..agent.app.. ..cli.plan..
            ..agent.runtime.host..     | ..agent.runtime.host.. ..agent.app.. ..cli.plan..
            ..agent.source.apiserver..          | ..agent.source.apiserver.. ..agent.server.kubelet.. ..agent.app.. ..cli.node..
            """)
    void onlyThesePackagesKnowThatOne(String known, String knowers) {
        noClasses()
                .that()
                .resideOutsideOfPackages(knowers.split(" ", -1))
                .should()
                .dependOnClassesThat()
                .resideInAPackage(known)
                .check(PRODUCT);
    }

    @Test
    void whatDecidesHasNoClockNoFileAndNoRuntime() {
        noClasses()
                .that()
                .resideInAnyPackage(PURE)
                .should()
                .dependOnClassesThat(
                        resideInAnyPackage("..agent.runtime..", "..agent.pods..", "..agent.report..", "java.net..")
                                .or(belongToAnyOf(Clock.class, Files.class, Thread.class, Cgroups.class)))
                .orShould()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(PRODUCT);
    }
}

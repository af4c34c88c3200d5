package io.cglet.cli;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.process.OsStrings;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Moment;
import java.io.File;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules of docs/architecture.md that Maven's modules do not hold by themselves. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(place -> !place.contains("/test-classes/") && !place.contains("test-fixtures"))
            .importPackages("io.cglet");

    /** Each may use only those before it. */
    private static final List<String> LAYERS = List.of(
            "base", "model", "policy", "report", "runtime", "source", "pods", "managers", "inspect", "server", "app");

    private static String[] inAgent(List<String> packages) {
        return packages.stream().map(name -> "io.cglet.agent." + name + "..").toArray(String[]::new);
    }

    @Test
    void everyPackageIsInALayerAndUsesNoHigherOne() {
        noClasses()
                .that()
                .resideOutsideOfPackages(inAgent(LAYERS))
                .should()
                .resideInAPackage("io.cglet.agent..")
                .check(PRODUCT);
        for (int i = 1; i < LAYERS.size(); i++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(inAgent(LAYERS.subList(0, i)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(inAgent(LAYERS.subList(i, LAYERS.size())))
                    .check(PRODUCT);
        }
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.cglet.agent.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @ParameterizedTest
    @ValueSource(strings = {"managers", "runtime", "source"})
    void implementationsDoNotKnowEachOther(String layer) {
        slices().matching("io.cglet.agent." + layer + ".(*)..")
                .should()
                .notDependOnEachOther()
                .check(PRODUCT);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            org.bouncycastle..          | ..agent.source.apiserver..
            io.grpc..                   | ..agent.base.net.. ..agent.base.plugin.. ..agent.managers.probe..
            io.netty..                  | ..agent.runtime.cri.. ..agent.base.net.. ..agent.managers.probe.. ..agent.server.kubelet.. ..agent.source.apiserver..
            com.sun.jna..               | ..cgroupfs..
            picocli..                   | ..cli..
            ..cgroupfs.control..        | ..cgroupfs..
            ..cgroupfs.kernel..         | ..cgroupfs..
            ..agent.runtime.cri..       | ..agent.runtime.cri.. ..agent.app..
            ..agent.runtime.host..      | ..agent.runtime.host.. ..agent.app..
            ..agent.managers..          | ..agent.managers.. ..agent.app..
            ..agent.source.file..       | ..agent.source.file.. ..agent.app..
            ..agent.source.apiserver..  | ..agent.source.apiserver.. ..agent.server.kubelet.. ..agent.app..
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
    void policyHasNoClockNoFileAndNoKernel() {
        DescribedPredicate<JavaClass> behindValues = resideInAPackage("io.cglet.cgroupfs.*")
                .and(DescribedPredicate.not(belongToAnyOf(
                        Moment.class,
                        Machine.class,
                        Topology.class,
                        NumaMemory.class,
                        DiskSpace.class,
                        Slices.class,
                        Signal.class,
                        OsStrings.class,
                        Pressure.class)));
        noClasses()
                .that()
                .resideInAPackage("..agent.policy..")
                .should()
                .dependOnClassesThat(behindValues
                        .or(resideInAnyPackage("java.net..", "java.util.concurrent..", "org.slf4j.."))
                        .or(belongToAnyOf(
                                Files.class,
                                File.class,
                                Thread.class,
                                Cgroups.class,
                                Folders.class,
                                StoredFiles.class)))
                .orShould()
                .callMethodWhere(DescribedPredicate.describe(
                        "reads the machine or a clock",
                        call -> Set.of("detect", "now", "nanoTime", "currentTimeMillis")
                                .contains(call.getName())))
                .check(PRODUCT);
    }

    @Test
    void onlyTheStoreChangesAPod() {
        methods()
                .that()
                .areDeclaredIn(PodEntry.class)
                .and()
                .haveName("set")
                .should()
                .onlyBeCalled()
                .byClassesThat()
                .belongToAnyOf(PodStore.class)
                .check(PRODUCT);
    }

    /** The checks for unsupported fields look for what has no type. */
    @Test
    void runtimesAndManagersReadTypedFields() {
        noClasses()
                .that()
                .resideInAnyPackage("..agent.runtime..", "..agent.managers..", "..agent.pods..")
                .and()
                .haveSimpleNameNotEndingWith("Support")
                .should()
                .callMethod(Pod.class, "document")
                .check(PRODUCT);
    }
}

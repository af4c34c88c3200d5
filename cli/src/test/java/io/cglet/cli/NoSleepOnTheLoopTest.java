package io.cglet.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** While the loop's thread waits, no pod is restarted or evicted. */
class NoSleepOnTheLoopTest {
    @Test
    void neitherTheReconcilerNorTheCgroupsThatItWritesSleep() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(LockSupport.class)
                .orShould()
                .callMethod(Thread.class, "sleep", long.class)
                .orShould()
                .callMethod(TimeUnit.class, "sleep", long.class)
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("io.cglet.agent.pods", "io.cglet.agent.managers", "io.cglet.cgroupfs.control"));
    }
}

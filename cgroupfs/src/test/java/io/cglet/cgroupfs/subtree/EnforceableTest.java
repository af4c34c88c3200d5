package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Setting;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnforceableTest {
    @ParameterizedTest
    @CsvSource({"CPU,FAILURE,cpu", "MEMORY,FAILURE,memory", "PIDS,WARNING,pids", "IO,WARNING,io"})
    void aMissingControllerIsOneFindingWithItsRemedy(Controller missing, Finding.Level level, String name) {
        assertThat(findingsWithout(missing))
                .filteredOn(finding -> finding.level() != Finding.Level.OK)
                .singleElement()
                .satisfies(finding -> {
                    assertThat(finding.level()).isEqualTo(level);
                    assertThat(finding.text()).startsWith("the " + name + " controller");
                    assertThat(finding.remedy()).contains("delegate it");
                });
    }

    @Test
    void aRefusalSaysWhatIsMissingHowToGetItAndThatSimulateExists() {
        assertThat(Subtrees.refusal(findingsWithout(Controller.CPU))).isEqualTo("""
                cannot enforce limits here:
                  the cpu controller is not available, so CPU requests cannot be enforced
                    fix: delegate it
                To try pods without enforcing any limit, add --simulate.""");
    }

    private static List<Finding> findingsWithout(Controller missing) {
        Set<Setting> settings = EnumSet.allOf(Setting.class);
        settings.removeIf(setting -> setting.controller() == missing);
        return Enforceable.findings(CgroupVersion.V2, settings, "delegate it");
    }
}

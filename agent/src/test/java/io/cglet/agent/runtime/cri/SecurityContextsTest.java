package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SecurityContextsTest {
    @Test
    void theThermalThrottleOfEachCpuThatHasOneIsMasked(@TempDir Path cpus) throws IOException {
        for (String folder : List.of("cpu0/thermal_throttle", "cpu1", "cpu12/thermal_throttle", "cpufreq")) {
            Files.createDirectories(cpus.resolve(folder));
        }

        assertThat(SecurityContexts.thermalThrottles(cpus))
                .containsExactly(cpus + "/cpu0/thermal_throttle", cpus + "/cpu12/thermal_throttle");
    }
}

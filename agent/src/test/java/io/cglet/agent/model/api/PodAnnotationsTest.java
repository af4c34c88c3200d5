package io.cglet.agent.model.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodAnnotationsTest {
    @Test
    void readsAllFive() {
        PodAnnotations annotations = PodAnnotations.of(Map.of(
                "cglet/pids", "64",
                "cglet/io", "/dev/vdb wbps=2Mi riops=100; /var/lib/db wiops=500",
                "cglet/cpu-burst", "50%",
                "cglet/backoff", "initial=1s reset=2m",
                "cglet/oom-kill", "process"));

        OptionalLong none = OptionalLong.empty();
        assertThat(annotations)
                .isEqualTo(new PodAnnotations(
                        OptionalLong.of(64),
                        List.of(
                                new PodAnnotations.IoRule(
                                        "/dev/vdb", none, OptionalLong.of(2 << 20), OptionalLong.of(100), none),
                                new PodAnnotations.IoRule("/var/lib/db", none, none, none, OptionalLong.of(500))),
                        OptionalInt.of(50),
                        new PodAnnotations.BackOff(
                                Optional.of(Duration.ofSeconds(1)),
                                Optional.empty(),
                                Optional.of(Duration.ofMinutes(2))),
                        Optional.of(PodAnnotations.OomKill.PROCESS),
                        AdjustmentAnnotations.NONE));
    }

    @ParameterizedTest
    @CsvSource({
        "pids, 0",
        "pids, many",
        "pids, 4194305",
        "cpu-burst, 50",
        "cpu-burst, 101%",
        "oom-kill, pod",
        "io, /dev/vdb",
        "io, vdb wbps=2Mi",
        "io, /a wbps=1",
        "io, /a wbps=2MB",
        "io, /a wps=5",
        "io, /a wbps=2 wbps=3",
        "io, ;",
        "backoff, initial=1",
        "backoff, initial=0s",
        "backoff, initial=1m max=1s",
        "backoff, ''"
    })
    void refuses(String key, String value) {
        assertThatThrownBy(() -> PodAnnotations.of(Map.of("cglet/" + key, value)))
                .isInstanceOf(IllegalArgumentException.class);
    }
}

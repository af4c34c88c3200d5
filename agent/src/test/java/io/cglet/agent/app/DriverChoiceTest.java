package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.runtime.cri.CgroupDriver;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DriverChoiceTest {
    private static PodCheckpoints.Stored stored(String how) {
        Workload workload = new ManifestReader(false)
                .read(
                        "pod.yaml",
                        "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app}]}}"
                                .getBytes(UTF_8))
                .workloads()
                .get(0);
        Pod pod = workload.template();
        Moment now = new Moment(0, 0);
        PodState waiting = PodState.create(new UUID(0, 1).toString(), new DesiredPod(pod, "pod.yaml"), pod, now);
        PodState running = waiting.withContainer(
                "app", it -> it.launching(0, now, pod.spec().resources()));
        return new PodCheckpoints.Stored(
                how.equals("rebooted") ? "last" : "this", how.equals("waiting") ? waiting : running);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # pod    | last agent's | runtime's | configured | chosen
                     |              | SYSTEMD   |            | SYSTEMD
                     |              | CGROUPFS  | systemd    | CGROUPFS
                     |              |           | systemd    | SYSTEMD
                     | SYSTEMD      |           |            | CGROUPFS
            running  | CGROUPFS     | SYSTEMD   | systemd    | CGROUPFS
            running  | SYSTEMD      | CGROUPFS  |            | SYSTEMD
            waiting  | CGROUPFS     | SYSTEMD   |            | SYSTEMD
            rebooted | CGROUPFS     | SYSTEMD   |            | SYSTEMD
            rebooted | SYSTEMD      |           |            | SYSTEMD
            """)
    void runningPodsComeFirstThenTheRuntimeThenTheConfiguration(
            String pod, CgroupDriver last, CgroupDriver runtime, String configured, CgroupDriver chosen) {
        NodeConfig config = configured == null
                ? NodeConfig.DEFAULTS
                : ConfigReader.read("config.yaml", ("cgroupDriver: " + configured).getBytes(UTF_8))
                        .config()
                        .orElseThrow();

        boolean systemd = AgentRecord.usesSystemdDriver(
                config,
                Optional.ofNullable(last)
                        .map(it -> new AgentRecord(AgentOptions.Role.DAEMON, false, it == CgroupDriver.SYSTEMD, false)),
                pod == null ? List.of() : List.of(stored(pod)),
                "this",
                () -> Optional.ofNullable(runtime));

        assertThat(systemd).isEqualTo(chosen == CgroupDriver.SYSTEMD);
    }
}

package io.cglet.agent.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.machine.BlockDevices;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PolicyRecordTest {
    @Test
    void theFirstFormatPlansAsItsAgentDid(@TempDir Path folder) throws IOException {
        try (InputStream sample = getClass().getResourceAsStream("policy-1.json")) {
            Files.copy(sample, folder.resolve("policy.json"));
        }
        NodeConfig config =
                ConfigReader.read("config", """
                cpuCFSQuotaPeriod: 50ms
                podPidsLimit: 64
                featureGates: {MemoryQoS: true}
                kubeReserved: {cpu: 100m}
                """.getBytes(UTF_8)).config().orElseThrow();
        NodeResources node = new NodeResources(
                OptionalLong.of(2000), OptionalLong.of(1 << 30), OptionalLong.of(32768), new Bytes(4096));
        Pod pod = new ManifestReader(true)
                .read("pod", """
                apiVersion: v1
                kind: Pod
                metadata: {name: web}
                spec: {containers: [{name: app, command: [x], resources: {requests: {memory: 8Mi}, limits: {cpu: 1}}}]}
                """.getBytes(UTF_8))
                .workloads()
                .get(0)
                .template();

        PolicyRecord stored =
                PolicyRecord.read(new Disk(Path.of("/")), new StateDir(folder)).orElseThrow();

        assertThat(stored).hasToString(PolicyRecord.of(config, node).toString());
        assertThat(stored.planner(CgroupVersion.V2).planPod(pod))
                .isEqualTo(new ResourcePlanner(config, node, CgroupVersion.V2, BlockDevices::diskOf).planPod(pod));
    }
}

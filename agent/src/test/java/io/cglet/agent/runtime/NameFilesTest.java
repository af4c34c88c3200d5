package io.cglet.agent.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.policy.service.TestServices;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NameFilesTest {
    @TempDir
    Path folder;

    private static String services(Service... services) {
        Pod pod = new ManifestReader(true)
                .read(
                        "pod.yaml",
                        "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, command: [x]}]}}"
                                .getBytes(UTF_8))
                .workloads()
                .get(0)
                .template();
        ServiceNames names = TestServices.plan(List.of(), services).names(Optional.empty());
        return NameFiles.services(
                new PodContext(
                        "uid",
                        pod,
                        "",
                        CgroupPath.ROOT,
                        Limit.UNLIMITED,
                        ConfigObjects.NONE,
                        DeclaredStorage.NONE,
                        names,
                        ImageConfig.DEFAULTS.dns(),
                        new NodeFacts("node", "192.0.2.1", Map.of()),
                        false),
                false);
    }

    @Test
    void theServicesChangeInPlaceAndWhatAContainerAddedStays() throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost");
        Path mounted = Files.createLink(folder.resolve("mounted"), hosts);

        NameFiles.putServices(
                hosts,
                services(
                        TestServices.of("first", "ports: [{port: 1}]"),
                        TestServices.of("second", "ports: [{port: 1}]")));
        Files.writeString(mounted, "192.0.2.9 mine\n", StandardOpenOption.APPEND);
        NameFiles.putServices(hosts, services(TestServices.of("third", "ports: [{port: 1}]")));
        assertThat(Files.readString(mounted))
                .contains("localhost\n#", " third\n")
                .doesNotContain("first", "second");

        NameFiles.putServices(hosts, services());
        assertThat(mounted).hasContent("127.0.0.1 localhost\n192.0.2.9 mine\n");
    }
}

package io.cglet.agent.managers.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.mock;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.policy.service.TestServices;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineProxyTest {
    @TempDir
    Path folder;

    @AutoClose
    private final Watcher watcher = Io.get(Watcher::new);

    private final List<String> warnings = new ArrayList<>();

    /** It is refused the kernel, as under --simulate. */
    private MachineProxy proxy() {
        return new MachineProxy(
                new StateDir(folder), mock(Subtree.class), watcher, Optional.of("not here"), warnings::add);
    }

    @Test
    void theNextAgentFindsTheAllocationsUntilTheLastServiceHasGone() throws IOException {
        ProxyPlan plan = TestServices.plan(
                List.of(), TestServices.of("web", "type: NodePort, sessionAffinity: ClientIP, ports: [{port: 80}]"));
        assertThatThrownBy(() -> proxy().apply(plan, () -> {}).join()).hasRootCauseMessage("not here");
        assertThat(proxy().recover()).contains(plan.allocations());

        proxy().apply(TestServices.plan(List.of()), () -> {}).join();
        assertThat(proxy().recover()).isEmpty();
    }

    @Test
    void aDamagedFileStillMeansThatTheKernelMayHaveRules() throws IOException {
        Files.writeString(new StateDir(folder).services(), "{");

        assertThat(proxy().recover()).contains(List.of());
        assertThat(proxy().recover()).contains(List.of());
        assertThat(warnings).hasSize(1);
    }

    @Test
    void version1IsRead() throws IOException {
        Files.writeString(new StateDir(folder).services(), """
                {"version":1,"data":{"services":[{"service":{"kind":"Service","key":{"namespace":"default","name":"web"},"labels":{},
                "type":"NODE_PORT","selector":{"app":"web"},"ports":[{"name":"","protocol":"TCP","port":80,"targetPort":"http","nodePort":null}],
                "clusterIp":null,"externalIps":[],"loadBalancerIp":null,"loadBalancerSourceRanges":[],"allocateLoadBalancerNodePorts":true,
                "publishNotReadyAddresses":false,"affinitySeconds":null,"refusal":null},"uid":"u","createdEpochMillis":5,
                "clusterIp":"10.86.1.2","nodePorts":{"":31000}}]}}
                """);

        Service web = TestServices.of("web", "type: NodePort, ports: [{port: 80, targetPort: http}]");
        assertThat(proxy().recover())
                .contains(List.of(new AllocatedService(web, "u", 5, Optional.of("10.86.1.2"), Map.of("", 31_000))));
    }
}

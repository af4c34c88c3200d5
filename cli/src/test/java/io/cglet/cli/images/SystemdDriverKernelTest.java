package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.SharedImageAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Under the systemd driver: crun's second level, a host pod among slices, a lost sandbox, the views, and a rival kubelet. */
@Tag("more-images")
class SystemdDriverKernelTest extends SharedImageAgentTest {
    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent("systemd", "").start();
    }

    private static TestPod pod(String name) {
        return pod(name, TestPod.IDLE);
    }

    @Test
    void resizedLimitsOutlastAReloadWhileTheAgentCannotRepairThem() throws Exception {
        agent.write("class", "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: lean}, handler: crun}");
        List<TestPod> pods = List.of(
                pod("runc"),
                pod("crun").spec("runtimeClassName: lean"),
                TestPod.onHost("host").running(TestPod.IDLE));
        List<Cgroup> cgroups = new ArrayList<>();
        for (TestPod pod : pods) {
            cgroups.add(
                    agent.run(pod.limit("memory", "32Mi").limit("cpu", "300m").annotation("cglet/pids", "50")));
            agent.write(pod.limit("memory", "48Mi").limit("cpu", "400m"));
        }
        String limits =
                "cd /sys/fs/cgroup; for cgroup; do for level in . ..; do cat .$cgroup/$level/memory.max .$cgroup/$level/cpu.max; done; done | sort -u";
        Object[] paths = cgroups.stream().map(Cgroup::path).toArray();
        Await.value(
                "systemd to know",
                () -> Guest.sh(
                        "systemctl show --value -p MemoryMax $(printf '%s\\n' \"$@\" | tr / '\\n' | grep 'pod[0-9a-f]\\|scope') | sort -u",
                        paths),
                Integer.toString(48 << 20)::equals);

        agent.signal("STOP");
        try {
            Guest.sh("systemctl daemon-reload; systemd-run -q --scope true");
            assertThat(Guest.sh(limits, paths).lines()).containsExactly("40000 100000", Integer.toString(48 << 20));
            assertThat(cgroups.get(2).parent().read("pids.max")).isEqualTo("50");
        } finally {
            agent.signal("CONT");
        }
        assertThat(agent.output()).doesNotContain("CannotEnforce", "FailedSync");
    }

    @Test
    void aPodWhoseSandboxIsKilledStartsAgainInANewOneAndIsExplainedByName() throws Exception {
        Cgroup first = agent.run(pod("web").limit("memory", "32Mi"));
        Guest.sh(
                "for scope in /sys/fs/cgroup$1/*.scope; do [ $scope = /sys/fs/cgroup$2 ] || kill -9 $(cat $scope/cgroup.procs); done",
                first.parent().path(),
                first.path());

        agent.awaitPod(
                "web",
                it -> TestAgent.status(it).path("restartCount").asInt() == 1
                        && TestAgent.status(it).path("ready").asBoolean());
        assertThat(agent.events("web", "SandboxChanged")).hasSize(1);
        assertThat(Guest.sh("\"$1\" explain web --state-dir \"$2\"", Guest.cglet(), agent.stateDir()))
                .contains("Container app", "resources.limits.memory: 32Mi", "memory.max = 33554432");
        assertThat(Guest.sh("\"$1\" doctor --config \"$2\"", Guest.cglet(), agent.config()))
                .contains("cglet takes its cgroup driver, systemd", "has a network for pods")
                .doesNotContain("no image can run", "is not in");
    }

    @Test
    void nothingStartsWhileAKubeletHasTheEndpoint() throws Exception {
        Path named = Files.createSymbolicLink(agent.folder().resolve("kubelet"), Path.of("/usr/bin/sleep"));
        Process kubelet = new ProcessBuilder(named.toString(), "999").start();
        try {
            Thread.sleep(3000); // the agent's last look at the runtime is good for this long
            agent.write(pod("late"));
            assertThat(agent.awaitEvents("late", "RuntimeNotReady").get(0))
                    .contains("a kubelet (process " + kubelet.pid() + ")");
        } finally {
            kubelet.destroy();
        }
        agent.pid("late", "app");
    }
}

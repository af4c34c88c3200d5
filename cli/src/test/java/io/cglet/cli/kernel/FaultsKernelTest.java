package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Others remove and freeze what the agent keeps, and its runtime hangs. For cgroup v2. */
@RealKernel
@Tag("load")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FaultsKernelTest {
    private TestAgent agent;

    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent("cgroupfs", "").start();
    }

    @AfterAll
    void stop() throws Exception {
        agent.stop();
    }

    private static TestPod idle(String name) {
        return TestPod.onHost(name).running("exec sleep 9999").limit("memory", "16Mi");
    }

    @Test
    void aCgroupThatIsEmptiedAndRemovedIsMadeAgainAroundItsProcessOrASuccessor() throws Exception {
        Cgroup cgroup = agent.run(idle("moved"));
        long pid = agent.pid("moved", "app");
        Guest.sh(
                "echo $1 >/sys/fs/cgroup/cgroup.procs; rmdir /sys/fs/cgroup$2 /sys/fs/cgroup$3",
                pid,
                cgroup.path(),
                cgroup.parent().path());

        Await.value(
                "a process under the limit",
                () -> Guest.sh("cat \"$1\" 2>/dev/null || true", cgroup.file("cgroup.procs")),
                pids -> !pids.isEmpty());
        assertThat(cgroup.read("memory.max")).isEqualTo("16777216");
        assertThat(ProcessHandle.of(pid).isEmpty() || Cgroup.of(pid).equals(cgroup))
                .as("the first process is back or gone")
                .isTrue();
    }

    @Test
    void aFrozenContainerIsStoppedAllTheSame() throws Exception {
        Cgroup cgroup = agent.run(idle("frozen"));
        cgroup.write("cgroup.freeze", "1");

        agent.remove("frozen");
        assertThat(cgroup.parent().exists()).isFalse();
    }

    @Test
    void aHungRuntimeDelaysNoHostPodAndNoRepair() throws Exception {
        Cgroup cgroup = agent.run(TestPod.ofImage("image", Containerd.IMAGE)
                .spec("hostNetwork: true")
                .running(TestPod.IDLE));
        long pid = agent.pid("image", "app");
        Guest.sh("systemctl kill -s STOP --kill-whom=main containerd");
        try {
            agent.write(TestPod.ofImage("late", Containerd.IMAGE)
                    .spec("hostNetwork: true")
                    .running("true")
                    .neverRestarted());
            agent.run(idle("host"));
            cgroup.write("pids.max", "77");
            Await.value("the repair", () -> cgroup.read("pids.max"), "max"::equals);
            Await.value(
                    "NotReady",
                    () -> agent.node().at("/status/conditions/0/status").asText(),
                    "False"::equals);
        } finally {
            Guest.sh("systemctl kill -s CONT --kill-whom=main containerd");
        }

        assertThat(agent.awaitEnd("late")).isEqualTo("Completed 0");
        assertThat(agent.pid("image", "app")).isEqualTo(pid);
    }
}

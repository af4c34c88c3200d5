package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watch;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The node has two cores of two threads. */
class PinningTest {
    private static final String STATIC = "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n";
    private static final String SHARER = pod("web", "containers: [{name: app, command: [x]}]");

    private TestNode node = new TestNode();

    private static String guaranteed(String cpu, String memory) {
        return pod(
                "db",
                "containers: [{name: app, command: [x], resources: {limits: {cpu: " + cpu + ", memory: " + memory
                        + "}}}]");
    }

    private String cpus(String pod) {
        return assertDoesNotThrow(() -> node.read(node.run(pod + "/app").launch.cgroup(), "cpuset.cpus"));
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void exclusiveCpusLeaveThePoolBeforeTheirOwnerStartsAndComeBackAfterIt(CgroupVersion version)
            throws KernelException {
        node = new TestNode(version);
        node.configure(STATIC);
        node.want(SHARER);
        List<String> sharedAtStart = new ArrayList<>();
        node.runtime.beforeStart = launch -> sharedAtStart.add(cpus("web"));

        node.want(SHARER, guaranteed("2", "64Mi"));
        assertThat(sharedAtStart).containsExactly("0-1");
        assertThat(cpus("db")).isEqualTo("2-3");
        CgroupPath leaf = node.run("db/app").launch.cgroup();
        for (CgroupPath path : List.of(leaf, leaf.parent())) {
            assertThat(node.kernel.reader().cpuLimits(path).millis()).isEqualTo(Limit.UNLIMITED);
        }

        node.want(SHARER);
        assertThat(cpus("web")).isEqualTo("0-3");
        assertThat(node.messages("Resized")).isEmpty();
    }

    @Test
    void anOwnerDoesNotStartWhileAnotherPodCannotBeMovedOffItsCpus() {
        node.configure(STATIC);
        node.want(SHARER);
        CgroupPath web = node.run("web/app").launch.cgroup();
        Watch fault = node.kernel.failWrites((path, file) -> path.equals(web), Errno.EIO);

        node.want(SHARER, guaranteed("2", "64Mi"));
        assertThat(node.running()).containsExactly("web/app");

        fault.close();
        node.advanceSeconds(6);
        assertThat(node.running()).hasSize(2);
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void runningPodsFollowAChangeOfPolicyBothWays(CgroupVersion version) throws KernelException {
        node = new TestNode(version);
        node.want(SHARER, guaranteed("1", "64Mi"));
        node.done();

        node.configure(STATIC);
        assertThat(List.of(cpus("web"), cpus("db"))).containsExactly("0,2-3", "1");
        node.configure(STATIC.replace("'0'", "'1'"));
        assertThat(List.of(cpus("web"), cpus("db"))).containsExactly("1-3", "0");
        node.configure("");
        assertThat(List.of(cpus("web"), cpus("db"))).containsExactly("0-3", "0-3");
        assertThat(node.kernel
                        .reader()
                        .cpuLimits(node.run("db/app").launch.cgroup())
                        .millis())
                .isEqualTo(Limit.of(1000));
        assertThat(node.done()).isEmpty();
    }

    @Test
    void pinsOutlastTheAgentTheContainerAndDrift() throws KernelException {
        node.configure(STATIC);
        String first = guaranteed("1", "64Mi").replace("name: db", "name: first");
        node.want(first, guaranteed("1", "64Mi"));
        node.want(guaranteed("1", "64Mi"));

        node.restartAgent();
        node.exit("db/app", 1);
        node.kernel.write(node.run("db/app").launch.cgroup(), "cpuset.cpus", "0-3");
        node.settle();

        assertThat(cpus("db")).as("though a fresh choice would be 1").isEqualTo("2");
        assertThat(node.messages("DriftRepaired")).hasSize(1);
    }

    @Test
    void aPinnedPodsMemoryCanBeResizedButNotItsCpus() {
        node.configure(STATIC);
        node.want(guaranteed("1", "64Mi"));

        node.want(guaranteed("1", "128Mi"));
        assertThat(node.status("db", "/containerStatuses/0/resources/limits/memory"))
                .isEqualTo("128Mi");
        node.want(guaranteed("2", "128Mi"));
        assertThat(node.condition("db", "PodResizePending")).isEqualTo("True Infeasible");
        assertThat(cpus("db")).isEqualTo("1");
    }
}

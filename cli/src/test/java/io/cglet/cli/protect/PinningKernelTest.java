package io.cglet.cli.protect;

import static io.cglet.cli.kernel.TestPod.onHost;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** On two NUMA nodes, with CPUs 0-3 and 4-7, and two threads to a core. */
@RealKernel
@Tag("numa")
class PinningKernelTest {
    private static final String STATIC = "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n";
    private static final String AFFINITY = "echo $(sed -n 's/^\\(Cpus\\|Mems\\)_allowed_list://p' /proc/$1/status)";

    private TestAgent agent;

    @AfterEach
    void leaveNothing() throws Exception {
        agent.stop();
    }

    private static TestPod guaranteed(String name, int cpus, String first) {
        return onHost(name)
                .running(first + TestPod.IDLE)
                .limit("cpu", Integer.toString(cpus))
                .limit("memory", "32Mi");
    }

    /** Its CPUs, then its memory nodes. */
    private String affinity(String pod) throws Exception {
        return Guest.sh(AFFINITY, agent.pid(pod, "app"));
    }

    private void awaitAffinity(String pod, String expected) throws Exception {
        Await.value(pod + " to be on " + expected, () -> affinity(pod), expected::equals);
    }

    private void restartWith(String config) throws Exception {
        agent.signal("KILL");
        agent.awaitExit();
        Files.writeString(agent.config(), config + "\n");
        agent.start();
    }

    @Test
    void eachContainerRunsWhereItsPolicyPromises() throws Exception {
        agent = new TestAgent(STATIC + "topologyManagerPolicy: single-numa-node").start();
        agent.run(onHost("web").running(TestPod.IDLE));
        String lookAtWeb = "set -- " + agent.pid("web", "app") + "; " + AFFINITY + "; ";

        Cgroup db = agent.run(guaranteed("db", 2, lookAtWeb).spec("hostPID: true"));
        assertThat(affinity("db")).isEqualTo("2-3 0");
        assertThat(Await.value("its first look", () -> agent.logs("db"), log -> !log.isEmpty()))
                .isEqualTo("0-1,4-7 0-1");
        assertThat(db.read(Guest.isV2() ? "cpu.max" : "cpu.cfs_quota_us")).isIn("max 100000", "-1");
        agent.write(guaranteed("wide", 5, ""));
        assertThat(agent.awaitEvents("wide", "TopologyAffinityError")).hasSize(1);
        long pid = agent.pid("db", "app");

        restartWith(STATIC + "cpuManagerPolicyOptions: {strict-cpu-reservation: 'true', full-pcpus-only: 'true'}");
        assertThat(agent.awaitEvents("wide", "SMTAlignmentError")).hasSize(1);
        awaitAffinity("web", "1,4-7 0-1");
        awaitAffinity("db", "2-3 0-1");
        assertThat(agent.pid("db", "app")).isEqualTo(pid);

        agent.remove("db");
        restartWith(STATIC + "cpuManagerPolicyOptions: {distribute-cpus-across-numa: 'true'}");
        awaitAffinity("wide", "2-6 0-1");
        awaitAffinity("web", "0-1,7 0-1");

        restartWith("{}");
        awaitAffinity("wide", "0-7 0-1");
        awaitAffinity("web", "0-7 0-1");
    }
}

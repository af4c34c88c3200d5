package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.key;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DriftTest {
    private final TestNode node = new TestNode();
    private CgroupPath leaf;

    @BeforeEach
    void startPod() {
        node.want(
                pod(
                        "web",
                        "restartPolicy: Never, containers: [{name: app, command: [x], resources: {limits: {cpu: 200m, memory: 64Mi}}}]"));
        leaf = node.run("web/app").launch.cgroup();
    }

    @Test
    void aChangedValueIsPutBackAtOnceAndReportedWithBothValues() throws KernelException {
        node.kernel.write(leaf, "cpu.max", "max");
        node.settle();
        assertThat(node.read(leaf, "cpu.max")).isEqualTo("20000 100000");
        assertThat(node.messages("DriftRepaired"))
                .singleElement()
                .asString()
                .contains("\"max 100000\"", "\"20000 100000\"");
    }

    @Test
    void aFightIsReportedOnceAndStillRepairedWithinASecond() throws KernelException {
        for (int write = 0; write < 300; write++) {
            node.kernel.write(leaf, "cpu.max", "max");
            node.advance(Duration.ofMillis(100));
        }
        node.advanceSeconds(1);
        assertThat(node.read(leaf, "cpu.max")).isEqualTo("20000 100000");
        assertThat(node.messages("DriftRepaired")).hasSize(6).last().asString().contains("fight");
    }

    @Test
    void aPauseLeavesAChangeAloneUntilItEndsEvenAcrossARestart() throws IOException {
        node.reconciler.queries().pause(key("web"), Duration.ofMinutes(1));
        node.kernel.write(leaf, "cpu.max", "max");
        node.advanceSeconds(30);
        node.restartAgent();
        node.advanceSeconds(29);
        assertThat(node.read(leaf, "cpu.max")).isEqualTo("max 100000");
        node.advanceSeconds(1);
        assertThat(node.read(leaf, "cpu.max")).isEqualTo("20000 100000");
    }

    @Test
    void aPauseThatOutlastsItsPodEndsQuietly() throws IOException {
        node.reconciler.queries().pause(key("web"), Duration.ofSeconds(5));
        node.exit("web/app", 0);
        node.advanceSeconds(10);
        assertThat(node.podCgroups()).isEmpty();
    }

    @Test
    void aRaisedMemoryLimitIsNotPutBackBelowWhatIsInUse() throws KernelException {
        node.kernel.write(leaf, "memory.max", "max");
        node.kernel.setMemoryUse(leaf, new Bytes(100 * MI), new Bytes(0));
        node.advanceSeconds(5);
        assertThat(node.read(leaf, "memory.max")).isEqualTo("max");
        assertThat(node.messages("MemoryLimitWaiting")).isNotEmpty();
        node.kernel.setMemoryUse(leaf, new Bytes(10 * MI), new Bytes(0));
        node.advanceSeconds(1);
        assertThat(node.read(leaf, "memory.max")).isEqualTo(Long.toString(64 * MI));
    }

    @Test
    void aProcessThatWasMovedOutIsBroughtBack() throws KernelException {
        int pid = node.run("web/app").mainPid;
        node.kernel.cgroups().attach(CgroupPath.ROOT, pid);
        node.advance(ManagedCgroups.POLL);
        assertThat(node.kernel.cgroups().processes(leaf)).containsExactly(pid);
    }
}

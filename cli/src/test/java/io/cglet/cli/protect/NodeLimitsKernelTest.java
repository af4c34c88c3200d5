package io.cglet.cli.protect;

import static io.cglet.cli.kernel.TestPod.onHost;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.SharedAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The limits that come from the node's configuration and hardware. */
@Tag("protect")
class NodeLimitsKernelTest extends SharedAgentTest {
    private static final String TOUCH_HUGE_PAGES = """
            exec python3 -S -c 'import mmap
            pages = mmap.mmap(-1, %d << 21, flags=mmap.MAP_PRIVATE | 0x40000)
            for at in range(0, len(pages), 1 << 21): pages[at] = 1'
            """;

    @BeforeAll
    void start() throws Exception {
        Guest.sh("""
                echo 8 >/proc/sys/vm/nr_hugepages
                mkswap -q /dev/vdb; swapon /dev/vdb
                systemd-run -q --unit=reserved sleep 9999
                """);
        agent = new TestAgent("""
                memorySwap: {swapBehavior: LimitedSwap}
                qosReserved: {memory: 100%}
                systemReserved: {cpu: 100m, memory: 64Mi}
                systemReservedCgroup: /system.slice/reserved.service
                enforceNodeAllocatable: [pods, system-reserved]
                cglet: {memoryLow: true, defaultIo: /dev/vdb riops=77, contention: {cpu: 30%}}
                """).start();
    }

    @Override
    protected void stop() throws Exception {
        try {
            super.stop();
        } finally {
            Guest.sh("echo 0 >/proc/sys/vm/nr_hugepages; swapoff /dev/vdb; systemctl stop reserved");
        }
    }

    /** A page past the limit is a SIGBUS. */
    @ParameterizedTest
    @CsvSource({"2, Completed 0", "3, Error 135"})
    void hugePagesAreHeldToTheLimit(int pages, String end) throws Exception {
        agent.write(onHost("mapper")
                .running(TOUCH_HUGE_PAGES.formatted(pages))
                .limit("hugepages-2Mi", "4Mi")
                .limit("memory", "64Mi")
                .neverRestarted());

        assertThat(agent.awaitEnd("mapper")).isEqualTo(end);
    }

    @Test
    void theConfigurationReachesTheKernel() throws Exception {
        Cgroup leaf = agent.run(onHost("web").running(TestPod.IDLE).request("memory", "128Mi"));
        Cgroup root = leaf.parent().parent().parent();
        Cgroup bestEffort = new Cgroup(root.path().resolve("besteffort"));
        Cgroup reserved = new Cgroup(Path.of("/system.slice/reserved.service"));

        assertThat(Long.parseLong(root.read(Cgroup.memoryLimitFile()))
                        - Long.parseLong(bestEffort.read(Cgroup.memoryLimitFile())))
                .isEqualTo(128 << 20);
        Await.value("the reservation", () -> reserved.read(Cgroup.memoryLimitFile()), "67108864"::equals);
        if (Guest.isV2()) {
            assertThat(leaf.parent().read("io.max")).contains("riops=77");
            Cgroup slice = root.parent().parent();
            Await.value("the slice's protection", () -> slice.read("memory.low"), leaf.read("memory.low")::equals);
            assertThat(leaf.read("memory.low")).isEqualTo("134217728");
        } else {
            assertThat(leaf.read("blkio.throttle.read_iops_device")).endsWith(" 77");
        }
    }

    @Test
    void limitedSwapLetsABurstablePodGoALittlePastItsLimitOnV2Alone() throws Exception {
        agent.write(onHost("swapper")
                .running(TestPod.FILL)
                .request("memory", "60Mi")
                .limit("memory", "62Mi")
                .neverRestarted());

        assertThat(agent.awaitEnd("swapper")).isEqualTo(Guest.isV2() ? "Completed 0" : "OOMKilled 137");
    }

    private static double machineStall(String average) throws Exception {
        return Double.parseDouble(Guest.sh("sed -n \"1s/.*$1=\\([0-9.]*\\).*/\\1/p\" /proc/pressure/cpu", average));
    }

    private boolean isContended() throws IOException {
        return agent.node()
                .at("/spec/taints")
                .findValuesAsText("key")
                .contains("node.kubernetes.io/cpu-contention-pressure");
    }

    @Test
    void throttlingIsNoContentionButACrowdIs() throws Exception {
        assumeTrue(Guest.isV2(), "on v1 a pod at its limit hides all contention");
        String crowd = "for i in 1 2 3 4 5 6; do (" + TestPod.BUSY + ") & done; wait";
        agent.run(onHost("throttled").running(crowd).limit("cpu", "50m"));
        Await.condition("the kernel's average to pass the threshold", () -> machineStall("avg60") > 45);
        Await.condition("no contention", () -> !isContended());
        assertThat(machineStall("avg10")).isGreaterThan(30);

        agent.run(onHost("crowd").running(crowd));
        Await.condition("contention", this::isContended);
        agent.write(onHost("late").running(TestPod.IDLE));
        assertThat(agent.awaitEvents("late", "TaintToleration")).hasSize(1);

        agent.remove("crowd");
        agent.remove("throttled");
        agent.awaitEvents("late", "Started");
    }
}

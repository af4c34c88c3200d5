package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.server.control.Operation;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Edits that take a new cgroup or a new sandbox. */
@RealKernel
@Tag("images")
@Tag("smoke")
class EditKeepsDataKernelTest {
    @AutoClose
    private TestAgent agent;

    private static TestPod cache() {
        return TestPod.ofImage("cache", Containerd.IMAGE)
                .spec("""
                        hostNetwork: true
                        volumes: [{name: disk, emptyDir: {}}, {name: ram, emptyDir: {medium: Memory}}]
                        """)
                .running("echo run >>/disk/runs; echo run >>/ram/runs; echo log $(wc -l </disk/runs); " + TestPod.IDLE)
                .container("volumeMounts: [{name: disk, mountPath: /disk}, {name: ram, mountPath: /ram}]")
                .limit("memory", "64Mi");
    }

    private void assertRun(int number) throws Exception {
        agent.awaitPod(
                "cache",
                pod -> TestAgent.status(pod).path("restartCount").asInt() == number - 1
                        && TestAgent.status(pod).path("state").has("running"));
        Await.value("its log", () -> agent.logs("cache"), log -> !log.isEmpty());
        assertThat(agent.logs("cache")).isEqualTo("log " + number);
        assertThat(agent.exec("cache", "wc -l </ram/runs")).isEqualTo(Integer.toString(number));
    }

    @Test
    void emptyDirsAndLogsOutlastANewQosClassAndANewSandbox() throws Exception {
        agent = Containerd.agent("cgroupfs", "").start();
        agent.write(cache());
        assertRun(1);

        agent.write(cache().limit("cpu", "500m"));
        assertRun(2);
        assertThat(agent.pod("cache").at("/status/qosClass").asText()).isEqualTo("Guaranteed");
        assertThat(agent.cgroup("cache", "app").path().toString()).doesNotContain("burstable");

        agent.write(cache().limit("cpu", "500m").spec("shareProcessNamespace: true"));
        assertRun(3);
        assertThat(agent.exec("cache", "cat /proc/1/comm")).isNotEqualTo("sh");
        assertThat(agent.standardOutput(
                        TestAgent.request(Operation.LOGS, "cache").put("previous", true)))
                .isEqualTo("log 2");

        agent.stop();
        Containerd.assertNothingLeft();
    }
}

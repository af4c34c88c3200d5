package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Probes and ports, of an agent that is short of what the kernel gives it, and of one that only observes. */
@RealKernel
@Tag("protect")
class NetworkKernelTest {
    private static final String PROBE =
            "livenessProbe: {%s, periodSeconds: 2, timeoutSeconds: 30, failureThreshold: 1}";

    @AutoClose
    private final TestAgent agent = new TestAgent("readOnlyPort: 18255");

    NetworkKernelTest() throws Exception {}

    @Test
    void anAgentWithoutPidsOrDescriptorsRestartsNoHealthyContainer() throws Exception {
        agent.start("systemd-run", "-q", "--scope", "--unit=short");
        String pid = Guest.sh("pgrep -f \"^[^ ]*java .*$1\"", agent.stateDir());
        // A host pod also with --images, since only there does the agent itself fork for a probe.
        agent.write(
                "exec",
                TestPod.onHost("exec")
                        .running(TestPod.IDLE)
                        .container(PROBE.formatted("exec: {command: ['true']}"))
                        .json());
        agent.awaitOutput("exec/app +Started");
        agent.run(TestPod.onHost("http")
                .running(TestPod.IDLE)
                .container(PROBE.formatted("httpGet: {port: 18255, path: /healthz}")));

        Guest.sh("systemctl set-property --runtime short.scope TasksMax=1");
        try {
            agent.awaitOutput("exec/app .*probe errored.*EAGAIN");
            assertThat(Guest.get(18255, "/healthz")).isEqualTo("ok");
            assertThat(Guest.get(18255, "/pods")).contains("\"http\"");
            assertThat(agent.events("http", "Unhealthy")).isEmpty();
        } finally {
            Guest.sh("systemctl set-property --runtime short.scope TasksMax=infinity");
        }

        Guest.sh("prlimit --pid $1 --nofile=3:", pid);
        try {
            // It cannot read a pod's cgroups then, and so begins no probe. Sixteen tries outlast several periods.
            agent.awaitOutput("http +FailedSync .*EMFILE.*x16");
            agent.awaitOutput("exec +FailedSync .*EMFILE.*x16");
        } finally {
            Guest.sh("prlimit --pid $1 --nofile=4096:", pid);
        }

        assertThat(Guest.get(18255, "/healthz")).isEqualTo("ok");
        assertThat(agent.exec("exec", "echo hello")).contains("hello");
        assertThat(agent.output()).doesNotContain("probe failed", "Killing");
        agent.stop();
    }

    @Test
    void anObserversPortFollowsAReload() throws Exception {
        agent.launch(List.of(), "daemon", "--observe");
        agent.awaitOutput("observing");
        Files.writeString(agent.config(), "{readOnlyPort: 18256, address: 0.0.0.0}");
        agent.signal("HUP");
        agent.awaitOutput("Reloaded the configuration\n");
        assertThat(Guest.sh("ss -Hltn")).contains(":18256").doesNotContain(":18255");

        Files.writeString(agent.config(), "{readOnlyPort: 18256, address: 127.0.0.1}");
        agent.signal("HUP");
        Await.value(
                "the port to move",
                () -> Guest.sh("ss -Hltn"),
                Pattern.compile("127.0.0.1]?:18256").asPredicate());
        assertThat(agent.output()).doesNotContain("in part");
        assertThat(Guest.get(18256, "/healthz")).isEqualTo("ok");
    }
}

package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An agent that finds uutils or BusyBox in place of the usual programs. Only the sid guest has uutils. */
@RealKernel
@Tag("modern")
class OtherToolsKernelTest {
    @AutoClose
    private TestAgent agent;

    @BeforeEach
    void makeFolders() throws Exception {
        agent = new TestAgent("containerLogMaxSize: 32Ki\ncontainerLogMaxFiles: 10");
    }

    private void startWith(String multiCall, String programs) throws Exception {
        String replace = "for p in " + programs + "; do mount --bind " + multiCall + " /usr/bin/$p; done";
        agent.start("unshare", "--mount", "sh", "-ec", replace + "; exec \"$@\"", "sh");
    }

    private void assertRunsAPodAsAnotherUser() throws Exception {
        agent.write(
                "key",
                "{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"key\"}, \"data\": {\"k\": \"//5BgA==\"}}");
        agent.run(TestPod.onHost("web")
                .running("seq 20000; printf %s \"$K\" | od -An -tx1; trap 'exit 42' TERM; sleep 9999 & wait")
                .container("""
                        env: [{name: K, valueFrom: {secretKeyRef: {name: key, key: k}}}]
                        workingDir: /usr
                        securityContext: {runAsUser: 1000, allowPrivilegeEscalation: false}
                        """)
                .neverRestarted());
        String expected =
                IntStream.rangeClosed(1, 20_000).mapToObj(i -> i + "\n").collect(Collectors.joining()) + " ff fe 41 80";
        Await.condition("the whole log", () -> agent.logs("web").equals(expected));
        assertThat(agent.exec("web", "echo $(id -u) $(pwd) $(grep NoNewPrivs /proc/$$/status)"))
                .isEqualTo("1000 /usr NoNewPrivs: 1");

        Guest.sh("kill $1", agent.pid("web", "app"));

        assertThat(agent.awaitEnd("web")).isEqualTo("Error 42");
        assertThat(agent.logs("web")).isEqualTo(expected);
    }

    @Test
    void uutilsRunsEveryPod() throws Exception {
        startWith("/usr/bin/coreutils", "env dd wc rm sleep nice");

        assertRunsAPodAsAnotherUser();
        agent.write(dotted());
        assertThat(agent.awaitEnd("dotted")).isEqualTo("Completed 0");
        assertThat(agent.logs("dotted")).contains("a.b=c");
        agent.stop();
    }

    @Test
    void busyBoxRunsWhatItCanAndNamesTheRest() throws Exception {
        startWith("/usr/bin/busybox", "env dd wc rm sleep setsid setpriv nsenter sh");

        assertRunsAPodAsAnotherUser();
        agent.write(dotted());
        agent.awaitOutput("dotted/app.*env a.b: ");
        agent.stop();
    }

    private static TestPod dotted() {
        return TestPod.onHost("dotted")
                .running("")
                .container("{command: [env], env: [{name: a.b, value: c}]}")
                .neverRestarted();
    }
}

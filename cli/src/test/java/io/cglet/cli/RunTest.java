package io.cglet.cli;

import static io.cglet.cli.SimulatedNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code cglet run} as a user meets it, on the simulated kernel. */
class RunTest {
    private static final String SLEEPER = "echo $$$$; exec sleep 600";
    private static final String CONTAINER = "/status/containerStatuses/0";

    private SimulatedNode node;

    @BeforeEach
    void makeNode(@TempDir Path folder) throws IOException {
        node = new SimulatedNode(folder);
    }

    @AfterEach
    void stopNode() throws IOException {
        node.close();
    }

    @Test
    void followsAFolderFromEmptyAndLeavesNothingBehind() throws IOException {
        Process run = node.start("run");
        Await.until(() -> assertThat(node.output()).contains("no pods yet"));
        node.write("done", pod("done", "true", "restartPolicy: Never", ""));
        node.write("crash", pod("crash", "echo oops; exit 3"));
        node.await("done", "/status/phase", "Succeeded");
        node.await("crash", CONTAINER + "/state/waiting/reason", "CrashLoopBackOff");
        SimulatedNode.Result listing = node.cglet("get", "pods");
        assertThat(listing.out()).containsPattern("crash +0/1 +CrashLoopBackOff \\(restart in \\d+s\\)");
        assertThat(listing.err()).contains("simulated");
        assertThat(node.cglet("logs", "crash", "--previous").out()).isEqualTo("oops\n");

        Path file = node.write("web", pod("web", SLEEPER));
        long first = node.awaitPid("web");
        Files.delete(file);
        Await.until(() -> assertThat(node.cglet("get", "pod", "web").status()).isEqualTo(1));
        assertThat(SimulatedNode.isAlive(first)).isFalse();

        node.write("web", pod("web", SLEEPER, "", "resources: {limits: {cpu: 200m, memory: 64Mi}}"));
        long second = node.awaitPid("web");
        run.destroy();
        assertThat(run.onExit().join().exitValue()).isZero();
        assertThat(SimulatedNode.isAlive(second)).isFalse();
        assertThat(node.output())
                .containsPattern("web +Guaranteed +200m/200m .* 64Mi/64Mi .* Running")
                .contains("no limit was enforced");
        StateDir state = new StateDir(node.state);
        assertThat(List.of(state.podStates(), state.containers(), state.lastGood()))
                .allSatisfy(it -> assertThat(it).isEmptyDirectory());
    }

    @Test
    void takesEveryWayOfSavingAndNoBadEdit() throws IOException {
        IntFunction<String> withCpu =
                millis -> pod("web", SLEEPER, "", "resources: {requests: {cpu: " + millis + "m}}");
        String actualCpu = CONTAINER + "/resources/requests/cpu";
        Path file = node.write("web", withCpu.apply(10));
        node.start("run");
        long pid = node.awaitPid("web");

        node.write("web", withCpu.apply(20));
        node.await("web", actualCpu, "20m");
        Files.move(
                Files.writeString(node.pods.resolve(".draft"), withCpu.apply(30)),
                file,
                StandardCopyOption.ATOMIC_MOVE);
        node.await("web", actualCpu, "30m");
        Path elsewhere = Files.writeString(node.pods.resolveSibling("elsewhere"), withCpu.apply(40));
        Files.move(
                Files.createSymbolicLink(node.pods.resolve(".link"), elsewhere), file, StandardCopyOption.ATOMIC_MOVE);
        node.await("web", actualCpu, "40m");
        Files.writeString(elsewhere, withCpu.apply(50).replace("requests", "reqests"));
        node.awaitEvent("InvalidManifest", "web.yaml:10", "requests");

        assertThat(node.podJson("web").at("/metadata/generation").asInt()).isEqualTo(4);
        assertThat(node.awaitPid("web")).isEqualTo(pid);
        assertThat(node.cglet("describe", "pod", "web").out()).contains("InvalidManifest", "cpu=40m", "Resized");
    }

    @Test
    void refusesToStartOnBadInput() throws IOException {
        node.write("good", pod("good", "touch " + node.pods.resolve("ran")));
        node.write("bad", pod("bad", "true", "", "resources: {limits: {memory: 1GB}}"));

        assertThat(node.launch("run").onExit().join().exitValue()).isEqualTo(2);
        assertThat(node.output()).contains("bad.yaml:10", "1GB").doesNotContain("Exception");
        assertThat(node.pods.resolve("ran")).doesNotExist();
    }

    @Test
    void aSecondSignalCutsTheGracePeriodShort() throws IOException {
        node.write("deaf", pod("deaf", "trap '' TERM; " + SLEEPER, "terminationGracePeriodSeconds: 3600", ""));
        Process run = node.start("run");
        long pid = node.awaitPid("deaf");

        run.destroy();
        Await.until(() -> assertThat(node.cglet("get", "pods").out()).contains("Terminating"));
        assertThat(SimulatedNode.isAlive(pid)).isTrue();
        run.destroy();

        Await.until(() -> assertThat(run.exitValue()).isZero());
        assertThat(SimulatedNode.isAlive(pid)).isFalse();
    }

    @Test
    void endsByItselfWhenItsTimeIsUp() throws IOException {
        node.write("web", pod("web", SLEEPER));
        Process run = node.launch("run", "--for", "1s");

        Await.until(() -> assertThat(run.exitValue()).isZero());
        assertThat(node.output()).contains("THROTTLED", "Removed");
    }
}

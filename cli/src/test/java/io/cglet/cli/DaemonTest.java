package io.cglet.cli;

import static io.cglet.cli.SimulatedNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code cglet daemon} and its clients as a user meets them, on the simulated kernel. */
class DaemonTest {
    private static final String SLEEPER = "echo $$$$; exec sleep 600";
    private static final String CONTAINER = "/status/containerStatuses/0";

    @TempDir
    Path folder;

    private SimulatedNode node;

    @BeforeEach
    void makeNode() throws IOException {
        node = new SimulatedNode(folder);
    }

    @AfterEach
    void stopNode() throws IOException {
        node.close();
    }

    @Test
    void podsTheirLogsAndTheirExitsOutliveTheAgent() throws IOException {
        Path signal = folder.resolve("go");
        node.write("web", pod("web", SLEEPER));
        node.write(
                "job",
                pod(
                        "job",
                        "echo $$$$; until [ -e " + signal + " ]; do sleep 0.05; done; echo alone; exit 42",
                        "restartPolicy: Never",
                        ""));
        node.write(
                "crash",
                pod("crash", "exit 1")
                        .replace("{name: crash}", "{name: crash, annotations: {cglet/backoff: initial=1h}}"));
        Process first = node.start("daemon");
        long web = node.awaitPid("web");
        long job = node.awaitPid("job");
        node.await("crash", CONTAINER + "/state/waiting/reason", "CrashLoopBackOff");
        String uid = node.podJson("web").at("/metadata/uid").asText();
        assertThat(node.launch("daemon").onExit().join().exitValue()).isEqualTo(1);
        assertThat(node.output()).contains("another agent is already using");

        first.destroyForcibly().onExit().join();
        Files.createFile(signal);
        Await.until(() -> assertThat(SimulatedNode.isAlive(job)).isFalse());
        Process second = node.start("daemon");

        node.await("job", CONTAINER + "/state/terminated/exitCode", "42");
        assertThat(node.cglet("logs", "job").out()).endsWith("alone\n");
        assertThat(node.cglet("get", "pod", "crash").out())
                .containsPattern("CrashLoopBackOff \\(restart in 5\\dm.*\\) +1 ");

        second.destroy();
        assertThat(second.onExit().join().exitValue()).isZero();
        Files.writeString(new StateDir(node.state).podStates().resolve(uid + ".json"), "{\"version\": 1, \"da");
        node.start("daemon");
        node.awaitEvent("damaged", uid);
        node.await("web", "/metadata/uid", uid);
        assertThat(node.awaitPid("web")).isEqualTo(web);
        assertThat(SimulatedNode.isAlive(web)).isTrue();
    }

    @Test
    void applyExecRestartAndDeleteWorkAndShowNoSecret() throws IOException {
        String manifest = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}\n---\n"
                + pod(
                        "web",
                        SLEEPER,
                        "",
                        "envFrom: [{secretRef: {name: db}}]\n    readinessProbe: {exec: {command: [sh, -c, 'echo bad $password; exit 1']}}");
        Process daemon = node.start("daemon");
        assertThat(node.withInput(manifest, "apply", "-f", "-").out())
                .isEqualTo("secret/db created\npod/web created\n");
        long pid = node.awaitPid("web");

        assertThat(node.withInput("piped", "exec", "-i", "web", "--", "sh", "-c", "cat; echo $password >&2; exit 5"))
                .isEqualTo(new SimulatedNode.Result(5, "piped", "hunter2\n"));
        node.awaitEvent("Unhealthy", "bad [secret]");
        assertThat(node.cglet("describe", "pod/web").out()
                        + node.cglet("get", "pods", "-o", "yaml").out()
                        + node.output())
                .doesNotContain("hunter2");
        assertThat(node.withInput(node.cglet("get", "pods", "-o", "yaml").out(), "plan", "-")
                        .status())
                .isZero();

        CompletableFuture<SimulatedNode.Result> following =
                CompletableFuture.supplyAsync(() -> node.cglet("logs", "web", "-f"));
        assertThat(node.cglet("restart", "pod", "web").status()).isZero();
        node.await("web", CONTAINER + "/restartCount", "1");
        assertThat(node.cglet("logs", "web", "-p").out()).isEqualTo(pid + "\n");

        daemon.destroy();
        daemon.onExit().join();
        assertThat(following.join().out()).matches("\\d+\n");
        assertThat(node.launch("run").onExit().join().exitValue()).isEqualTo(1);
        assertThat(node.output()).contains("of a daemon, which this run would stop");

        node.start("daemon");
        long restarted = node.awaitPid("web");
        assertThat(node.cglet("delete", "pod", "web").out()).isEqualTo("pod/web deleted\n");
        assertThat(SimulatedNode.isAlive(restarted)).isFalse();
        assertThat(node.cglet("get", "pods").err()).contains("No pods found");
    }

    @Test
    void aBadConfigurationChangesNothingOnReloadOrRestart() throws IOException {
        Path config = Files.writeString(folder.resolve("config.yaml"), "maxPods: 5");
        Process daemon = node.start("daemon", "--config", config.toString());

        Files.writeString(config, "maxPods: 7");
        hangUp(daemon);
        Await.until(() -> assertThat(node.cglet("get", "node").out()).contains("0 of 7"));
        Files.writeString(config, "maxPod: 9");
        hangUp(daemon);
        node.awaitEvent("InvalidConfig", "config.yaml:1", "maxPods");

        daemon.destroyForcibly().onExit().join();
        node.start("daemon", "--config", config.toString());
        assertThat(node.cglet("get", "node").out()).contains("0 of 7");
    }

    private static void hangUp(Process process) throws IOException {
        assertThat(new ProcessBuilder("sh", "-c", "kill -HUP " + process.pid())
                        .start()
                        .onExit()
                        .join()
                        .exitValue())
                .isZero();
    }

    @Test
    void helpIsTakenAsACommandToo() {
        assertThat(node.cglet("help")).isEqualTo(node.cglet("--help"));
        assertThat(node.cglet("help", "delete", "pod", "web")).isEqualTo(node.cglet("delete", "--help"));
    }

    @Test
    void clientsSayWhatIsWrongWithTheRightStatus() throws IOException {
        assertThat(node.cglet("get", "pods"))
                .extracting(SimulatedNode.Result::status)
                .isEqualTo(1);
        assertThat(node.cglet("get", "pods").err()).contains("no agent is running", node.state.toString());
        assertThat(node.cglet("get", "widgets").status()).isEqualTo(2);
        assertThat(node.cglet("restart", "web").err()).contains("write: pod web");
        assertThat(node.cglet("restart", "job").err()).doesNotContain("write:");
        assertThat(node.cglet("pause", "web", "--for", "soon").err()).contains("is not a duration");

        node.write(
                "web",
                pod("web", SLEEPER)
                        .replace("{name: web}", "{name: web, namespace: team, annotations: {note: \"\\e[2J\"}}"));
        node.start("daemon");
        assertThat(node.cglet("logs", "web").err()).contains("not found", "-n team");
        assertThat(node.cglet("logs", "team/web", "-c", "nope").err()).contains("it has app");
        assertThat(node.cglet("delete", "pod", "web", "-n", "team").err()).contains("web.yaml");
        assertThat(node.withInput("kind: Pod", "apply", "-f", "-").status()).isEqualTo(2);
        Path huge = Files.writeString(node.state.resolveSibling("huge.yaml"), "# padding\n".repeat(700_000));
        assertThat(node.cglet("apply", "-f", huge.toString()).err())
                .contains(huge + ": takes the input past the limit of 6 MiB");
        assertThat(node.cglet("pause", "web", "-n", "team", "--for", "1h").status())
                .isZero();
        assertThat(node.cglet("describe", "pod", "web", "-n", "team").out())
                .contains("paused for", "note=\\u001b[2J")
                .doesNotContain("\033");
    }
}

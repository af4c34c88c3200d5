package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.cli.render.Terminal;
import io.cglet.testing.Await;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** An agent in a JVM of its own, always with {@code --simulate}, and the client commands run against it in this one. */
public final class SimulatedNode implements AutoCloseable {
    public record Result(int status, String out, String err) {}

    final Path pods;
    final Path state;
    private final Path output;
    private final List<Process> started = new ArrayList<>();

    public SimulatedNode(Path folder) throws IOException {
        pods = Files.createDirectories(folder.resolve("pods"));
        state = folder.resolve("state");
        output = folder.resolve("agent.out");
    }

    public static String pod(String name, String script, String podFields, String containerFields) {
        return """
                apiVersion: v1
                kind: Pod
                metadata: {name: %s}
                spec:
                  runtimeClassName: host
                  %s
                  containers:
                  - name: app
                    command: [sh, -c, %s]
                    %s
                """.formatted(name, podFields, Json.MAPPER.getNodeFactory().textNode(script), containerFields);
    }

    public static String pod(String name, String script) {
        return pod(name, script, "", "");
    }

    /** Starts {@code run} or {@code daemon} on the pods folder. */
    public Process launch(String command, String... options) throws IOException {
        return launchOn(pods, command, options);
    }

    Process launchOn(Path manifests, String command, String... options) throws IOException {
        List<String> argv = new ArrayList<>(List.of(
                // Under nohup, or in a shell's background, the agent would inherit these as ignored.
                "env",
                "--default-signal=HUP,INT",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Xmx256m",
                // Otherwise a full collection leaves some garbage in place, which a histogram counts as live.
                "-XX:MarkSweepAlwaysCompactCount=1",
                "-Dfile.encoding=UTF-8",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                command,
                manifests.toString(),
                "--simulate",
                "--state-dir",
                state.toString()));
        argv.addAll(List.of(options));
        Process agent = new ProcessBuilder(argv)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(output.toFile()))
                .start();
        started.add(agent);
        return agent;
    }

    /** Launches, and waits until the agent answers. */
    Process start(String command, String... options) throws IOException {
        Process agent = launch(command, options);
        Await.until(() -> assertThat(cglet("get", "node").status()).as(output()).isZero());
        return agent;
    }

    public String output() throws IOException {
        return Files.readString(output);
    }

    public Path write(String name, String manifest) throws IOException {
        return Files.writeString(pods.resolve(name + ".yaml"), manifest);
    }

    public Result cglet(String... args) {
        return withInput("", args);
    }

    Result withInput(String input, String... args) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(
                new ByteArrayInputStream(input.getBytes(UTF_8)),
                new PrintStream(out, true, UTF_8),
                new PrintStream(err, true, UTF_8),
                Map.of("CGLET_STATE_DIR", state.toString()),
                false);
        int status = Main.execute(terminal, args);
        return new Result(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    JsonNode podJson(String name) throws IOException {
        return Json.MAPPER.readTree(cglet("get", "pod", name, "-o", "json").out());
    }

    /** Waits until a field of a pod, named by a JSON pointer, has this text. */
    public void await(String pod, String pointer, String expected) {
        Await.until(
                () -> assertThat(podJson(pod).at(pointer).asText()).as(output()).isEqualTo(expected));
    }

    public void awaitEvent(String... words) {
        Await.until(() -> assertThat(cglet("events", "-A").out().lines())
                .anySatisfy(line -> assertThat(line).contains(words)));
    }

    /** Waits until the pod's first container has logged a line, which the tests make its pid. */
    long awaitPid(String pod) {
        Await.until(() -> assertThat(cglet("logs", pod).out()).contains("\n"));
        return Long.parseLong(cglet("logs", pod).out().lines().findFirst().orElseThrow());
    }

    static boolean isAlive(long pid) throws IOException {
        Path stat = Path.of("/proc/" + pid + "/stat");
        return Files.exists(stat) && !Files.readString(stat).contains(") Z ");
    }

    /** Ends the agents, then whatever pods they left. */
    @Override
    public void close() throws IOException {
        started.forEach(agent -> agent.destroyForcibly().onExit().join());
        if (!Folders.list(new StateDir(state).podStates()).isEmpty()) {
            assertThat(launch("daemon", "--stop-pods").onExit().join().exitValue())
                    .as(output())
                    .isZero();
        }
    }
}

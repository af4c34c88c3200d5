package io.cglet.cli.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * The built product running in the guest, with a pods folder, a configuration and a state folder of its own. A start
 * is slow there, so share one among a class's tests. Pods are in the default namespace.
 */
public final class TestAgent {
    private final Path folder;
    private final ControlClient client;
    private Optional<Process> process = Optional.empty();
    private boolean images;

    /** Makes the folders and starts nothing. */
    public TestAgent(String configYaml) throws IOException, InterruptedException {
        if (Boolean.getBoolean("cglet.images")) {
            Containerd.use("cgroupfs");
            images = true;
        }
        folder = Path.of(Guest.sh("cd \"$(mktemp -d /var/tmp/agent.XXXXXX)\"; chmod 755 .; mkdir pods state; pwd"));
        client = new ControlClient(new StateDir(stateDir()));
        Files.writeString(config(), "kind: KubeletConfiguration\n" + configYaml + "\n");
    }

    /** From now on the host pods that it is given run from an image instead. */
    public TestAgent withImages() {
        images = true;
        return this;
    }

    public boolean usesImages() {
        return images;
    }

    /** For a test's own files too. It is on the guest's root disk. */
    public Path folder() {
        return folder;
    }

    public Path pods() {
        return folder.resolve("pods");
    }

    public Path stateDir() {
        return folder.resolve("state");
    }

    public Path config() {
        return folder.resolve("config.yaml");
    }

    /** Starts {@code cglet run} on the pods folder, behind the wrapper's words, and waits until it answers. */
    public TestAgent start(String... wrapper) throws Exception {
        launch(List.of(wrapper), "run", pods().toString());
        Await.condition("the agent to answer", this::answers);
        return this;
    }

    /** Starts {@code run} or {@code daemon} with this configuration and state folder, and does not wait. */
    public void launch(List<String> wrapper, String... arguments) throws IOException {
        // A job in the background of a shell would otherwise inherit an ignored SIGINT.
        List<String> command = new ArrayList<>(List.of("env", "--default-signal=INT"));
        command.addAll(wrapper);
        command.add(Guest.cglet());
        command.addAll(List.of(arguments));
        command.addAll(List.of(
                "--config", config().toString(), "--state-dir", stateDir().toString()));
        process = Optional.of(new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("output").toFile())
                .start());
    }

    private boolean answers() throws IOException {
        outputWhileAlive();
        try {
            return Files.exists(new StateDir(stateDir()).socket()) && node().isObject();
        } catch (IOException notYet) {
            return false;
        }
    }

    /** Both streams since the last start. */
    public String output() throws IOException {
        return Files.readString(folder.resolve("output"));
    }

    /** Waits until the running agent has printed what matches. */
    public void awaitOutput(String regex) throws Exception {
        Pattern pattern = Pattern.compile(regex);
        Await.value(regex, this::outputWhileAlive, pattern.asPredicate());
    }

    private String outputWhileAlive() throws IOException {
        boolean alive = process.orElseThrow().isAlive();
        assertThat(alive).as("it has ended:%n%s", output()).isTrue();
        return output();
    }

    /** Sends a signal, such as INT or KILL, to the process that was started. */
    public void signal(String name) throws IOException, InterruptedException {
        Guest.sh("kill -s $1 $2", name, process.orElseThrow().pid());
    }

    public int awaitExit() throws Exception {
        Await.condition("the agent to end", () -> !process.orElseThrow().isAlive());
        return process.orElseThrow().exitValue();
    }

    /** Ends {@code run}, if it has not ended, and checks that it succeeded and left nothing. */
    public void stop() throws Exception {
        process.orElseThrow().destroy();
        assertThat(awaitExit()).as(output()).isZero();
        assertNothingLeft();
        close();
    }

    /** Ends the agent if a failed test left it running, and removes the folders. It can be called again. */
    public void close() throws Exception {
        if (process.filter(Process::isAlive).isPresent()) {
            process.get().destroy();
            awaitExit();
        }
        Guest.sh("! mountpoint -q \"$1/state\" || umount \"$1/state\"; rm -rf --one-file-system \"$1\"", folder);
    }

    /** No cgroup, unit or process of any agent with its own state folder. A pod's process would pin its cgroup. */
    public static void assertNothingLeft() throws IOException, InterruptedException {
        assertThat(Guest.findCgroups("-name 'cglet_*' -prune"))
                .as("leftover cgroups")
                .isEmpty();
        assertThat(Guest.sh("""
                        systemctl list-units --all --no-legend 'cglet_*'
                        grep -lsz ^CGLET_FILES=/var/tmp/agent /proc/[0-9]*/environ || true
                        """)).as("leftovers").isEmpty();
    }

    /** Adds or replaces a pod's file. */
    public void write(TestPod pod) throws IOException {
        write(pod.name(), (images ? pod.inImage() : pod).json());
    }

    public void write(String name, String manifest) throws IOException {
        Path draft = Files.writeString(folder.resolve("draft"), manifest);
        Files.move(draft, pods().resolve(name + ".json"), StandardCopyOption.ATOMIC_MOVE);
    }

    /** Writes a pod and waits until its first container runs. */
    public Cgroup run(TestPod pod) throws Exception {
        write(pod);
        awaitPod(pod.name(), it -> status(it).path("state").has("running"));
        return cgroup(pod.name(), status(pod(pod.name())).path("name").asText());
    }

    /** Removes every manifest and waits until the pods are gone. */
    public void removeAll() throws Exception {
        try (Stream<Path> files = Files.list(pods())) {
            for (Path file : files.toList()) {
                Files.delete(file);
            }
        }
        Await.value("the pods to go", () -> ask(request(Operation.PODS, "")).path("items"), JsonNode::isEmpty);
    }

    public void remove(String pod) throws Exception {
        Files.delete(pods().resolve(pod + ".json"));
        awaitPod(pod, JsonNode::isMissingNode);
    }

    public static ObjectNode request(Operation operation, String pod) {
        return ControlClient.request(operation).put("namespace", "default").put("name", pod);
    }

    public JsonNode ask(ObjectNode request) throws IOException {
        return client.ask(request);
    }

    public JsonNode node() throws IOException {
        return ask(ControlClient.request(Operation.NODE)).path("node");
    }

    /** The core/v1 Pod, or a missing node. */
    public JsonNode pod(String name) throws IOException {
        return item(name, "objects").path("object");
    }

    /** What {@code get pods} shows of it, or a missing node. */
    public JsonNode summary(String name) throws IOException {
        return item(name, "measured").path("summary");
    }

    private JsonNode item(String name, String detail) throws IOException {
        return items(request(Operation.PODS, "").put(detail, true))
                .filter(item -> item.at("/summary/name").asText().equals(name))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private Stream<JsonNode> items(ObjectNode request) throws IOException {
        return StreamSupport.stream(ask(request).path("items").spliterator(), false);
    }

    public JsonNode awaitPod(String name, Predicate<JsonNode> passes) throws Exception {
        try {
            return Await.value("pod " + name, () -> pod(name), passes);
        } catch (AssertionError e) {
            throw new AssertionError(e.getMessage() + "\n" + output(), e);
        }
    }

    /** Waits until a pod's first container has ended for good, and gives its reason and code: "Error 1". */
    public String awaitEnd(String name) throws Exception {
        JsonNode end = status(awaitPod(name, it -> status(it).path("state").has("terminated")))
                .at("/state/terminated");
        return end.path("reason").asText() + " " + end.path("exitCode").asInt();
    }

    /** The status of a pod's first container. */
    public static JsonNode status(JsonNode pod) {
        return pod.at("/status/containerStatuses/0");
    }

    /** The messages of a pod's events that have this reason. */
    public List<String> events(String pod, String reason) throws IOException {
        return items(request(Operation.EVENTS, pod))
                .filter(event -> event.path("reason").asText().equals(reason))
                .map(event -> event.path("message").asText())
                .toList();
    }

    public List<String> awaitEvents(String pod, String reason) throws Exception {
        return Await.value(reason + " of " + pod, () -> events(pod, reason), seen -> !seen.isEmpty());
    }

    public long pid(String pod, String container) throws Exception {
        return Await.value(
                        "a process of " + pod,
                        () -> summary(pod),
                        it -> it.path("pids").has(container))
                .path("pids")
                .path(container)
                .asLong();
    }

    /** Where the container's process is. The parent is the pod's cgroup. */
    public Cgroup cgroup(String pod, String container) throws Exception {
        return Cgroup.of(pid(pod, container));
    }

    /** The log of the pod's first container. */
    public String logs(String pod) throws IOException {
        return standardOutput(request(Operation.LOGS, pod));
    }

    /** The output of a script that must succeed in the pod's first container. */
    public String exec(String pod, String script) throws IOException {
        ObjectNode request = request(Operation.EXEC, pod);
        request.putArray("command").add("sh").add("-ec").add(script);
        return standardOutput(request);
    }

    public String standardOutput(ObjectNode request) throws IOException {
        try (Wire wire = client.open(request)) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            Wire.Frame frame = wire.receive(Wire.MAX_FRAME_BYTES);
            for (; frame.lane() != Wire.Lane.MESSAGE; frame = wire.receive(Wire.MAX_FRAME_BYTES)) {
                if (frame.lane() == Wire.Lane.STDOUT) {
                    out.writeBytes(frame.bytes());
                }
            }
            assertThat(ControlClient.result(frame).path("code").asInt())
                    .as("the exit code of %s", request)
                    .isZero();
            return out.toString(UTF_8).strip();
        }
    }
}

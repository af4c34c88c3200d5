package io.cglet.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A real control plane on loopback, and the real kubectl as its administrator. */
final class ControlPlane implements AutoCloseable {
    static final Path CHECKOUT = Path.of(System.getProperty("cglet.checkout"));

    private static final Path SCRIPT = CHECKOUT.resolve("test-fixtures/cluster/control-plane");
    private static final Duration TIMEOUT = Duration.ofMinutes(4);

    final Path folder;

    ControlPlane(Path folder) throws IOException {
        this.folder = folder;
        tell("start");
    }

    void tell(String verb) throws IOException {
        require(SCRIPT.toString(), verb, folder.toString());
    }

    /** Runs a program that must succeed. */
    static void require(String... command) throws IOException {
        Programs.Result result = Programs.run(List.of(command), Map.of(), "", Duration.ofMinutes(20));
        assertThat(result.code()).as("%s%n%s", command[0], result.err()).isZero();
    }

    Path kubeconfig(String user) {
        return folder.resolve(user + ".kubeconfig");
    }

    String token(String user) throws IOException {
        return Files.readAllLines(folder.resolve("tokens.csv")).stream()
                .filter(line -> line.contains("," + user + ","))
                .findFirst()
                .orElseThrow()
                .split(",", 2)[0];
    }

    List<String> command(String... args) {
        return Stream.concat(
                        Stream.of(
                                folder + "/kubectl",
                                "--kubeconfig",
                                kubeconfig("admin").toString(),
                                "--cache-dir",
                                folder + "/cache"),
                        Stream.of(args))
                .toList();
    }

    Programs.Result attempt(String input, String... args) throws IOException {
        return Programs.run(command(args), Map.of(), input, TIMEOUT);
    }

    /** The words are split at spaces. */
    String kubectl(String words) throws IOException {
        return succeed("", words.split(" ", -1));
    }

    String succeed(String input, String... args) throws IOException {
        Programs.Result result = attempt(input, args);
        assertThat(result.code())
                .as("kubectl %s%n%s", String.join(" ", args), result.err())
                .isZero();
        return result.out().strip();
    }

    void apply(String yaml) throws IOException {
        succeed("---\n" + yaml, "apply", "-f", "-");
    }

    JsonNode get(String what) throws IOException {
        return Json.MAPPER.readTree(kubectl("get -o json --ignore-not-found " + what));
    }

    /** Looks once a second, since each look is a process. */
    static <T> T await(String what, Callable<T> look, Predicate<? super T> passes) throws Exception {
        return Await.value(what, Await.PATIENCE, Duration.ofSeconds(1), look, passes);
    }

    JsonNode await(String what, Predicate<JsonNode> passes) throws Exception {
        return await(what, () -> get(what), passes);
    }

    JsonNode awaitPhase(String pod, String phase) throws Exception {
        return await("pod " + pod, it -> it.at("/status/phase").asText().equals(phase));
    }

    static String condition(JsonNode object, String type) {
        return object.at("/status/conditions")
                .valueStream()
                .filter(it -> it.path("type").asText().equals(type))
                .map(it -> it.path("status").asText())
                .findFirst()
                .orElse("");
    }

    /** The controller manager takes a new node's taint away, and gives a new namespace its account, a moment later. */
    void awaitNode(String name) throws Exception {
        await(
                "node " + name,
                it -> condition(it, "Ready").equals("True")
                        && it.at("/spec/taints").findValuesAsText("key").stream()
                                .noneMatch(key -> key.startsWith("node.kubernetes.io/")));
        await("serviceaccount default", JsonNode::isObject);
    }

    /** Every request of a node's so far, such as {@code update leases}. */
    List<String> requestsOf(String node) throws IOException {
        List<String> requests = new ArrayList<>();
        for (String line : Files.readAllLines(folder.resolve("audit.log"))) {
            JsonNode event = line.endsWith("}") ? Json.MAPPER.readTree(line) : MissingNode.getInstance();
            if (event.at("/user/username").asText().equals("system:node:" + node)) {
                requests.add((event.path("verb").asText() + " "
                                + event.at("/objectRef/resource").asText() + " "
                                + event.at("/objectRef/subresource").asText())
                        .strip());
            }
        }
        return requests;
    }

    @Override
    public void close() throws IOException {
        tell("stop");
    }
}

package io.cglet.cli.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Quantity;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Terminal;
import io.cglet.testing.KubeletRecordings;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class PlanCommandTest {
    private static final String WEB = """
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web}
            spec:
              replicas: 3
              selector: {matchLabels: {app: web}}
              template:
                metadata: {labels: {app: web}}
                spec:
                  containers:
                  - name: app
                    image: nginx
                    resources: {requests: {cpu: 250m, memory: 128Mi}, limits: {cpu: 500m, memory: 256Mi}}
            """;

    private record Outcome(int status, String out, String err) {
        JsonNode json() throws IOException {
            assertThat(status).as(err).isZero();
            return Json.MAPPER.readTree(out);
        }
    }

    @TempDir
    Path folder;

    private static Outcome plan(String input, String... args) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(
                new ByteArrayInputStream(input.getBytes(UTF_8)),
                new PrintStream(out, true, UTF_8),
                new PrintStream(err, true, UTF_8),
                Map.of(),
                false);
        int status = new CommandLine(new PlanCommand(new Session(terminal, Optional::empty)))
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((problem, command, parsed) -> {
                    terminal.error(problem.toString());
                    return ((Refusal) problem).isBadInput() ? Subcommand.BAD_INPUT : Subcommand.FAILED;
                })
                .execute(args);
        return new Outcome(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    @ParameterizedTest
    @CsvSource({"v1, v1, false", "v2, v2, false", "v2-memory-qos, v2, true"})
    void equalsEveryValueThatTheKubeletWrote(String name, String version, boolean memoryQos) throws IOException {
        assumeTrue(Machine.detect().pageSize().value() == 4096, "recorded with 4 KiB pages");
        JsonNode recording = Json.MAPPER.readTree(KubeletRecordings.read(name));
        Path config = Files.writeString(
                folder.resolve("config.yaml"),
                KubeletRecordings.CONFIG + "featureGates: {MemoryQoS: " + memoryQos + "}");
        String capacity = "cpu=" + recording.at("/capacity/cpu") + ",memory=" + recording.at("/capacity/memory");
        int pods = 0;
        for (JsonNode batch : recording.get("batches")) {
            String list = "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": " + batch.get("manifests") + "}";
            JsonNode plan = plan(
                            list,
                            "-",
                            "-o",
                            "json",
                            "--cgroup",
                            version,
                            "--capacity",
                            capacity,
                            "--config",
                            config.toString())
                    .json();
            batch.get("tiers")
                    .properties()
                    .forEach(
                            tier -> assertFiles(tier.getKey(), plan.get("tiers").get(tier.getKey()), tier.getValue()));
            for (Map.Entry<String, JsonNode> recorded : batch.get("pods").properties()) {
                JsonNode pod = named(plan.get("pods"), recorded.getKey());
                assertThat(pod.get("admitted").asBoolean()).isTrue();
                assertThat(pod.get("qosClass")).isEqualTo(recorded.getValue().get("qosClass"));
                assertFiles(recorded.getKey(), pod, recorded.getValue().get("files"));
                for (Map.Entry<String, JsonNode> expected :
                        recorded.getValue().get("containers").properties()) {
                    String where = recorded.getKey() + "/" + expected.getKey();
                    JsonNode container = named(pod.get("containers"), expected.getKey());
                    assertThat(container.get("oomScoreAdj"))
                            .as(where)
                            .isEqualTo(expected.getValue().get("oomScoreAdj"));
                    assertFiles(where, container, expected.getValue().get("files"));
                }
                pods++;
            }
        }
        assertThat(pods).isEqualTo(30);
    }

    private static void assertFiles(String where, JsonNode planned, JsonNode recorded) {
        for (Map.Entry<String, JsonNode> file : recorded.properties()) {
            assertThat(planned.get("files").path(file.getKey()).asText())
                    .as(where + " " + file.getKey())
                    .isEqualTo(file.getValue().asText());
        }
    }

    private static JsonNode named(JsonNode list, String name) {
        return list.valueStream()
                .filter(item -> item.get("name").asText().equals(name))
                .findFirst()
                .orElseThrow();
    }

    static Stream<Arguments> verdicts() throws IOException {
        return Json.MAPPER
                .readTree(KubeletRecordings.read("api-verdicts"))
                .valueStream()
                .map(verdict -> Arguments.of(verdict.get("case").asText(), verdict));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("verdicts")
    void agreesWithTheApiServer(String name, JsonNode verdict) throws IOException {
        Outcome outcome = plan(verdict.get("manifest").asText(), "-", "-o", "json", "--cgroup", "v2");
        if (!verdict.get("accepted").asBoolean()) {
            assertThat(outcome.status()).isEqualTo(2);
            assertThat(outcome.out()).isEmpty();
            assertThat(outcome.err()).containsPattern("error: <stdin>:[0-9]+: ");
            return;
        }
        JsonNode pod = outcome.json().at("/pods/0");
        assertThat(pod.get("qosClass")).isEqualTo(verdict.get("qosClass"));
        for (String side : List.of("requests", "limits")) {
            JsonNode planned = pod.at("/containers/0/" + side);
            assertThat(planned).hasSize(verdict.get("resources").path(side).size());
            for (Map.Entry<String, JsonNode> amount :
                    verdict.get("resources").path(side).properties()) {
                Quantity expected = Quantity.parse(amount.getValue().asText());
                assertThat(planned.get(amount.getKey()).asLong())
                        .isEqualTo(amount.getKey().equals("cpu") ? expected.millis() : expected.value());
            }
        }
        boolean slip = Set.of(
                        "cpu 500M",
                        "cpu 0.1m",
                        "memory 100m",
                        "memory 1E",
                        "memory 64k",
                        "memory 1_000_000",
                        "duplicate key")
                .contains(name);
        assertThat(outcome.err().startsWith("warning: ")).as(outcome.err()).isEqualTo(slip);
    }

    @Test
    void replicasCountTowardTheTierForAsLongAsTheyFit() throws IOException {
        JsonNode plan = plan(WEB, "-", "-o", "json", "--cgroup", "v1", "--capacity", "cpu=600m")
                .json();

        assertThat(plan.at("/tiers/burstable/files/cpu.shares").asText()).isEqualTo("512");
        JsonNode pod = plan.at("/pods/0");
        assertThat(pod.get("admitted").asBoolean()).isFalse();
        assertThat(pod.get("admittedReplicas").asInt()).isEqualTo(2);
        assertThat(pod.get("reason").asText()).isEqualTo("OutOfcpu");
        assertThat(pod.at("/containers/0/files/cpu.shares").asText()).isEqualTo("256");
    }

    @Test
    void aResourceThatTheCapacityLeavesOutIsNotChecked() throws IOException {
        String huge = WEB.replace("128Mi", "50Ti").replace("256Mi", "50Ti");

        assertThat(plan(huge, "-", "-o", "json", "--capacity", "cpu=8")
                        .json()
                        .at("/pods/0/admitted")
                        .asBoolean())
                .isTrue();
        assertThat(plan(huge, "-", "-o", "json", "--capacity", "memory=1Ti")
                        .json()
                        .at("/pods/0/reason")
                        .asText())
                .isEqualTo("OutOfmemory");
    }

    @Test
    void readsAsATree() {
        assertThat(plan(WEB, "-", "--cgroup", "v2", "--capacity", "cpu=8,memory=8Gi,pids=4096")
                        .out())
                .isEqualTo("""
                root  cgroup v2, allocatable cpu 8, memory 7.9Gi
                │  cpu.weight=313  memory.max=8589934592  pids.max=4096
                ├─ burstable
                │  │  cpu.weight=30
                │  └─ default/web  Burstable Deployment x3  cpu 250m (limit 500m)  memory 128Mi (limit 256Mi)
                │     │  cpu.weight=10  cpu.max="50000 100000"  memory.max=268435456
                │     └─ app  cpu 250m (limit 500m)  memory 128Mi (limit 256Mi)
                │           cpu.weight=10  cpu.max="50000 100000"  memory.max=268435456  memory.swap.max=0
                │           memory.oom.group=1  oom_score_adj=985
                └─ besteffort
                      cpu.weight=1
                """);
    }

    @Test
    void wideGivesReasons() {
        assertThat(plan(WEB, "-", "--cgroup", "v2", "-o", "wide").out())
                .containsPattern("cpu.weight=10 +the cpu request: 250m is 256 shares");
    }

    @Test
    void twoFilesThatNameOnePodAreAnError() throws IOException {
        Files.writeString(folder.resolve("a.yaml"), WEB);
        Files.writeString(
                folder.resolve("b.yaml"),
                "{apiVersion: v1, kind: Pod, metadata: {name: web-1}, spec: {containers: [{name: a, image: b}]}}");

        Outcome outcome = plan("", folder.toString());

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.err()).contains("b.yaml:1", "default/web-1", "a.yaml:1");
    }

    @Test
    void underTheHostRuntimeNoImageIsNeeded() {
        String imageless = WEB.replace("image: nginx", "command: [nginx]");

        assertThat(plan(imageless, "-").err()).contains("image: is required");
        assertThat(plan(imageless, "-", "--runtime", "host").status()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cpu", "cpu=0", "memory=8GB", "mem=1Gi", "cpu=1,cpu=2", "memory=8"})
    void refusesABadCapacity(String capacity) {
        Outcome outcome = plan(WEB, "-", "--capacity", capacity);

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.err()).contains("--capacity");
    }
}

package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.EventStore;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.HeapSetting;
import io.cglet.agent.report.history.HistoryWriter;
import io.cglet.agent.report.history.Sample;
import io.cglet.agent.report.history.Series;
import io.cglet.testing.Await;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code events}, {@code history} and {@code recommend} as a user runs them. */
class RecordCommandsTest {
    private static final long MI = 1 << 20;
    private static final Subject WEB = new Subject("Pod", new NamespacedName("default", "web"), "1", "app", false);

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

    /** Fifty minutes of a pod that leaks until it is killed at 64Mi, ten minutes before now. */
    private void recordLeak() throws IOException {
        ManualClock clock = new ManualClock();
        clock.stepWallClock(Duration.between(clock.now().wall(), Instant.now().minus(Duration.ofMinutes(50))));
        StateDir stateDir = new StateDir(node.state);
        stateDir.claim().close();
        EventLog events = new EventLog(clock, "node", event -> {});
        EventStore store = new EventStore(stateDir, events, clock, Runnable::run);
        HistoryWriter writer = new HistoryWriter(stateDir.history(), events, clock);
        Series series = new Series(
                WEB.key(),
                "app",
                false,
                new Amounts(50, 32 * MI),
                new Amounts(200, 64 * MI),
                Optional.empty(),
                Optional.of(new HeapSetting(HeapSetting.Kind.JVM_FIXED, "-Xmx1g", 1024 * MI)));
        for (int i = 1; i <= 300; i++) {
            clock.advance(Duration.ofSeconds(10));
            long memory = 4 * MI + i % 241 * MI / 4;
            writer.add(List.of(new Sample(
                    series, clock.now().wall().getEpochSecond(), 10, 100, 100, memory, 100, 20, i == 241 ? 1 : 0)));
            if (i == 240) {
                OomKill kill = new OomKill(
                        "run",
                        1,
                        true,
                        Optional.empty(),
                        Optional.of(new OomKill.Boundary(
                                OomKill.Scope.CONTAINER, "/pods/pod1/app", OptionalLong.of(64 * MI))));
                events.oomKilled(WEB, "Out of memory: killed \u001b[2Jjava", kill, 1, clock.now());
            }
        }
        events.normal(
                new Subject("Pod", new NamespacedName("shop", "db"), "2", "db", false),
                "Started",
                "Started container db");
        writer.flushAll();
        store.flush();
    }

    private String out(String... args) {
        SimulatedNode.Result result = node.cglet(args);
        assertThat(result.status()).as(result.err()).isZero();
        return result.out();
    }

    @Test
    void storedEventsAreFilteredWithNoAgentRunning() throws IOException {
        recordLeak();
        assertThat(out("events")).contains("OOMKilled").doesNotContain("Started", "\u001b");
        assertThat(out("events", "-A")).contains("OOMKilled", "Started");
        for (String filter :
                List.of("--types=normal", "--reason=Started,BackOff", "--since=5m", "--for=pod/db", "db")) {
            assertThat(out("events", "-A", filter))
                    .as(filter)
                    .contains("Started")
                    .doesNotContain("OOMKilled");
        }
        assertThat(Json.MAPPER
                        .readTree(out("events", "-o", "json"))
                        .at("/items/0/metadata/annotations/cglet~1oom-scope")
                        .asText())
                .isEqualTo("container");
    }

    @Test
    void aWatchOutlastsTheAgentAndPrintsNothingTwice() throws Exception {
        node.write("first", SimulatedNode.pod("first", "exec sleep 999"));
        Process agent = node.start("daemon");
        Path printed = folder.resolve("watch.out");
        Process watch = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Main.class.getName(),
                        "events",
                        "-w",
                        "--reason",
                        "Started",
                        "--state-dir",
                        node.state.toString())
                .redirectErrorStream(true)
                .redirectOutput(printed.toFile())
                .start();
        try {
            Await.until(() -> assertThat(printed).content().contains("pod/first"));
            agent.destroyForcibly().onExit().join();
            node.write("second", SimulatedNode.pod("second", "exec sleep 999"));
            node.start("daemon");
            Await.until(() -> assertThat(printed).content().contains("pod/second"));
            assertThat(printed).content().containsOnlyOnce("pod/first").containsOnlyOnce("LAST SEEN");
        } finally {
            watch.destroyForcibly();
        }
    }

    @Test
    void historyChartsUsageWithTheKillAndTheMinutesBefore() throws IOException {
        recordLeak();
        String chart = out("history", "web");
        assertThat(chart)
                .contains("OOM kills: 1, restarts: 1", "peak 64", "throttled")
                .doesNotContain("\u001b");
        assertThat(chart.lines().filter(line -> line.contains("│"))).allMatch(line -> line.length() <= 80);
        String kills = chart.lines()
                .filter(line -> line.contains("OOM kill │"))
                .findFirst()
                .orElseThrow();
        String top =
                chart.lines().filter(line -> line.contains("│")).findFirst().orElseThrow();
        assertThat(top.charAt(kills.lastIndexOf('K')))
                .as("the bar above the kill")
                .isEqualTo('█');

        assertThat(out("history", "web", "--kill")).contains("MEMORY", "Out of memory");
        JsonNode before = Json.MAPPER
                .readTree(out("history", "web", "--kill", "-o", "json"))
                .at("/items/0/samples");
        assertThat(before).hasSize(60);
        assertThat(before.get(59).path("memory").asLong()).isEqualTo(64 * MI);
    }

    @Test
    void thePatchAppliesAndGivesThePodWhatWasRecommended() throws IOException {
        recordLeak();
        assertThat(out("recommend", "web")).contains("64Mi -> 96Mi", "1 OOM kill", "throttled in 20%", "-Xmx1g");
        JsonNode patch = new YAMLMapper().readTree(out("recommend", "web", "--patch"));
        ObjectNode pod = (ObjectNode) new YAMLMapper()
                .readTree(SimulatedNode.pod(
                        "web",
                        "true",
                        "",
                        "resources: {requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 200m, memory: 64Mi}}"));
        // A strategic merge: containers are matched by name, and maps are merged.
        assertThat(patch.at("/spec/containers/0/name")).isEqualTo(pod.at("/spec/containers/0/name"));
        Json.MAPPER.readerForUpdating(pod.at("/spec/containers/0")).readValue(patch.at("/spec/containers/0"));

        JsonNode planned = Json.MAPPER
                .readTree(node.withInput(pod.toString(), "plan", "-", "-o", "json")
                        .out())
                .at("/pods/0/containers/0");
        JsonNode advised =
                Json.MAPPER.readTree(out("recommend", "web", "-o", "json")).at("/items/0/containers/0/recommended");
        assertThat(planned.path("requests")).isEqualTo(advised.path("requests")).hasSize(2);
        assertThat(planned.path("limits")).isEqualTo(advised.path("limits")).hasSize(2);
    }

    @Test
    void whatCannotBeAnsweredSaysWhy() throws IOException {
        assertFails(1, "no history can be read", "history", "web");
        recordLeak();
        assertFails(1, "history exists for default/web -c app", "history", "nope");
        assertFails(1, "only 1", "history", "web", "--kill", "2");
        assertFails(1, "too little data", "recommend", "web", "--since", "5m", "--patch");
        assertFails(2, "is not a duration", "history", "web", "--since", "soon");
        assertFails(2, "--observe runs no pod", "daemon", "--observe", "--simulate");
    }

    private void assertFails(int status, String message, String... args) {
        SimulatedNode.Result result = node.cglet(args);
        assertThat(result.err()).contains(message).doesNotContain("\tat ");
        assertThat(result.status()).isEqualTo(status);
    }
}

package io.cglet.cli.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.cli.kernel.Kubelet;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What {@code daemon --observe} serves, against what the kubelet beside it serves for the same pods. */
@RealKernel
@Tag("kubelet")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KubeletAgreementTest {
    private static final int PORT = 10258;
    private static final Path KEPT = Path.of("/var/tmp/keep");

    /** The kernel charges memory in batches of 64 pages, and an idle container's figures can move by one. */
    private static final long CHARGE_BATCH_BYTES = 256 * 1024;

    private static final List<String> COUNTERS = List.of(
            "/cpu/usageCoreNanoSeconds",
            "/cpu/psi/some/total",
            "/cpu/psi/full/total",
            "/memory/pageFaults",
            "/memory/majorPageFaults");
    private static final List<String> SIZES = List.of(
            "/memory/usageBytes",
            "/memory/workingSetBytes",
            "/memory/rssBytes",
            "/memory/availableBytes",
            "/swap/swapUsageBytes");

    private static final Pattern SETTINGS = Pattern.compile("container_spec_.*|container_threads_max|machine_.*");

    /** What docs/metrics.md says is left out, or is left out for pods on the machine's network. */
    private static final Pattern LEFT_OUT = Pattern.compile(String.join(
            "|",
            "container_network_.*",
            "container_fs_(?!(reads|writes)(_bytes)?_total).*",
            "container_(file_descriptors|sockets|ulimits_soft|tasks_state|scrape_error)",
            "container_cpu_load_.*",
            "container_memory_total_(in)?active_file_bytes",
            "machine_(cpu_physical_cores|cpu_sockets|nvm_.*|scrape_error)",
            "cadvisor_version_info"));

    /** The kubelet names these too, but 1.33 does not fill them in from containerd. */
    private static final Set<String> UNFILLED = Set.of("container_swap_usage_bytes", "pod_swap_usage_bytes");

    /** promtool refuses a counter whose name lacks {@code _total}. */
    private static final String UNTYPED = "container_memory_failcnt";

    private final TestAgent observer = new TestAgent("readOnlyPort: " + PORT);

    KubeletAgreementTest() throws IOException, InterruptedException {}

    @BeforeAll
    void observe() throws Exception {
        Kubelet.any();
        observer.launch(List.of(), "daemon", "--observe");
        observer.awaitOutput("observing");
    }

    @AfterAll
    void stop() throws Exception {
        observer.close();
    }

    @ParameterizedTest
    @MethodSource("io.cglet.cli.kernel.Kubelet#drivers")
    void everyRouteAgreesWithTheKubelets(Kubelet.Driver driver) throws Exception {
        Kubelet kubelet = Kubelet.with(driver);
        for (String name : Kubelet.STANDING) {
            String id = kubelet.pod(name)
                    .at("/status/containerStatuses/0/containerID")
                    .asText();
            Await.value("the observer to know " + name, () -> Guest.get(PORT, "/pods"), pods -> pods.contains(id));
        }
        SoftAssertions softly = new SoftAssertions();

        compareSummaries(kubelet, softly);
        compareSeries(kubelet, "/metrics/resource", softly);
        compareSeries(kubelet, "/metrics/cadvisor", softly);
        compareOwnMetrics(kubelet, softly);

        softly.assertAll();
    }

    /** The kubelet answers from samples that are seconds old, so one of its answers is taken between two of cglet's. */
    private void compareSummaries(Kubelet kubelet, SoftAssertions softly) throws Exception {
        Map<String, JsonNode> before = entries(Guest.get(PORT, "/stats/summary"));
        Instant since = Instant.now();
        Map<String, JsonNode> theirs = Await.value(
                "the kubelet to sample every cgroup again",
                () -> entries(theirs(kubelet, "/stats/summary")),
                seen -> seen.keySet().containsAll(before.keySet())
                        && seen.values().stream().allMatch(entry -> isSampledAfter(entry, since)));
        Map<String, JsonNode> after = entries(ours(kubelet, "/stats/summary"));

        assertThat(after.keySet()).hasSize(2 + 2 * Kubelet.STANDING.size()).isEqualTo(theirs.keySet());
        theirs.forEach((name, entry) -> {
            JsonNode mine = after.get(name);
            softly.assertThat(fields(mine)).as("fields of %s", name).containsExactlyElementsOf(fields(entry));
            softly.assertThat(mine.path("podRef")).as(name).isEqualTo(entry.path("podRef"));
            softly.assertThat(mine.path("process_stats")).as(name).isEqualTo(entry.path("process_stats"));
            if (name.contains("/")) {
                // The kubelet gives the time at which the container was created, and cglet that of its start.
                softly.assertThat(Instant.parse(mine.path("startTime").asText()))
                        .as(name)
                        .isBetween(Instant.parse(entry.path("startTime").asText()), since);
            }
            for (String counter : COUNTERS) {
                softly.assertThat(entry.at(counter).asLong())
                        .as(name + counter)
                        .isBetween(
                                before.get(name).at(counter).asLong(),
                                mine.at(counter).asLong());
            }
            for (String size : SIZES) {
                long expected = entry.at(size).asLong();
                // The machine's memory also holds this test and both servers, which do not stand still.
                long margin = name.equals("node") ? expected / 10 : CHARGE_BATCH_BYTES;
                softly.assertThat(mine.at(size).asLong()).as(name + size).isCloseTo(expected, within(margin));
            }
        });
    }

    /** Until its cAdvisor has found a container, the kubelet gives only the runtime's figures, and no page faults. */
    private static boolean isSampledAfter(JsonNode entry, Instant since) {
        return entry.at("/memory/pageFaults").asLong() > 0
                && List.of("/cpu/time", "/memory/time").stream()
                        .map(entry::at)
                        .allMatch(time ->
                                time.isTextual() && Instant.parse(time.asText()).isAfter(since));
    }

    /** The node, the cgroup of all pods, and each standing pod and its container. */
    private static Map<String, JsonNode> entries(String text) throws IOException {
        JsonNode summary = Json.MAPPER.readTree(text);
        Map<String, JsonNode> entries = new TreeMap<>(Map.of("node", summary.path("node")));
        for (JsonNode system : summary.at("/node/systemContainers")) {
            if (system.path("name").asText().equals("pods")) {
                entries.put("pods", system);
            }
        }
        for (JsonNode pod : summary.path("pods")) {
            String name = pod.at("/podRef/name").asText();
            if (isStanding(name)) {
                entries.put(name, pod);
                pod.path("containers")
                        .forEach(it -> entries.put(name + "/" + it.path("name").asText(), it));
            }
        }
        return entries;
    }

    private static boolean isStanding(String pod) {
        return Kubelet.STANDING.stream().map(Kubelet::nameOf).anyMatch(pod::equals);
    }

    /** The paths of the values in the sections that come from cgroups. */
    private static Set<String> fields(JsonNode entry) {
        Set<String> paths = new TreeSet<>();
        for (String section : List.of("cpu", "memory", "swap", "io", "process_stats", "rlimit")) {
            addPaths(section, entry.path(section), paths);
        }
        return paths;
    }

    private static void addPaths(String path, JsonNode value, Set<String> paths) {
        if (value.isValueNode()) {
            paths.add(path);
        }
        value.properties().forEach(field -> addPaths(path + "/" + field.getKey(), field.getValue(), paths));
    }

    private void compareSeries(Kubelet kubelet, String route, SoftAssertions softly) throws Exception {
        Scrape ours = Scrape.parse(ours(kubelet, route));
        Scrape theirs = Scrape.parse(theirs(kubelet, route));

        ours.samples().keySet().removeIf(series -> UNFILLED.contains(series.name()));
        // cAdvisor has these under the sandbox's cgroup, and cglet under the pod's.
        ours.samples().keySet().removeIf(series -> series.name().startsWith("container_network_"));
        ours.types().keySet().removeIf(name -> UNFILLED.contains(name) || name.equals(UNTYPED));

        softly.assertThat(theirs.types()).as("types in %s", route).containsAllEntriesOf(ours.types());
        softly.assertThat(ours.names())
                .as("names in %s", route)
                .containsAll(theirs.names().stream()
                        .filter(LEFT_OUT.asMatchPredicate().negate())
                        .toList());
        ours.samples().forEach((series, value) -> {
            if (series.label("pod").isEmpty() || isStanding(series.label("pod"))) {
                Double expected = theirs.samples().get(series);
                softly.assertThat(expected).as("the kubelet's %s", series).isNotNull();
                if (expected != null && SETTINGS.matcher(series.name()).matches()) {
                    softly.assertThat(value).as("%s", series).isEqualTo(expected);
                }
            }
        });
    }

    private void compareOwnMetrics(Kubelet kubelet, SoftAssertions softly) throws Exception {
        Scrape ours = Scrape.parse(ours(kubelet, "/metrics"));
        Scrape theirs = Scrape.parse(theirs(kubelet, "/metrics"));

        softly.assertThat(ours.samples().keySet())
                .filteredOn(series -> !series.name().startsWith("cglet_"))
                .isNotEmpty()
                .allMatch(theirs.samples()::containsKey, "a series of the kubelet");
    }

    /** CI gives the files whose names end in .prom to promtool. */
    private static String ours(Kubelet kubelet, String route) throws Exception {
        return keep(
                kubelet, "cglet" + route + (route.startsWith("/metrics") ? ".prom" : ".json"), Guest.get(PORT, route));
    }

    private static String theirs(Kubelet kubelet, String route) throws Exception {
        return keep(kubelet, "kubelet" + route + ".txt", kubelet.get(route));
    }

    private static String keep(Kubelet kubelet, String name, String answer) throws IOException {
        String file = kubelet.driver().name().toLowerCase(Locale.ROOT) + "-" + name.replace('/', '-');
        Files.writeString(Files.createDirectories(KEPT).resolve(file), answer + "\n");
        return answer;
    }
}

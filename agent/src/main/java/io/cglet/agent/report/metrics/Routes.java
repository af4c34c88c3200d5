package io.cglet.agent.report.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Json;
import io.cglet.agent.report.measure.Measurements;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The pods and metrics that both of the node's ports serve. Thread-safe. */
public final class Routes {
    private static final String JSON = "application/json";

    @SuppressWarnings("ArrayRecordComponent") // Megabytes that clients share; nobody changes or compares them.
    public record Answer(int status, String contentType, byte[] body) {
        public static Answer json(JsonNode json) throws IOException {
            return new Answer(200, JSON, Json.MAPPER.writeValueAsBytes(json));
        }

        public static Answer text(int status, String text) {
            return new Answer(status, "text/plain; charset=utf-8", text.getBytes(UTF_8));
        }
    }

    private final Map<String, Recent<Answer>> routes = new TreeMap<>();
    private final Recent<List<MeteredPod>> pods;

    private final AgentMetrics own;

    /** For an agent that only observes. */
    public Routes(MeteredNode node) {
        this(node, new Measurements());
    }

    public Routes(MeteredNode node, Measurements measurements) {
        this(node, new AgentMetrics(node), measurements, duration -> LockSupport.parkNanos(duration.toNanos()));
    }

    Routes(MeteredNode node, AgentMetrics own, Measurements measurements, Consumer<Duration> sleep) {
        this.own = own;
        this.pods = new Recent<>(node.clock(), () -> {
            List<MeteredPod> list = node.pods().list();
            own.retain(list);
            return list;
        });
        Summary summary = new Summary(node, sleep);
        HealthChecks health = new HealthChecks(own::isLoopStuck);
        Map<String, Recent.Source<Answer>> sources = Map.of(
                "/healthz",
                health::check,
                "/metrics/slis",
                () -> metrics(health.families()),
                "/metrics/probes",
                () -> metrics(MeasuredMetrics.addTo(new Families(), measurements, true)),
                "/pods",
                () -> Answer.json(PodList.of(pods.get())),
                "/stats/summary",
                () -> Answer.json(summary.of(pods.get())),
                "/metrics",
                () -> metrics(ofAgent(measurements)),
                "/metrics/resource",
                () -> metrics(ResourceMetrics.of(node, Reading.ofAll(node, pods.get()))),
                "/metrics/cadvisor",
                () -> metrics(CadvisorMetrics.of(node, Reading.ofAll(node, pods.get()))));
        sources.forEach((path, source) -> routes.put(path, new Recent<>(node.clock(), source)));
    }

    /** To be told what the agent does. */
    public AgentMetrics metrics() {
        return own;
    }

    public Answer get(String path) {
        Recent<Answer> route = routes.get(path.endsWith("/") ? path.substring(0, path.length() - 1) : path);
        if (route == null) {
            return Answer.text(404, "not found; there are " + String.join(", ", routes.keySet()) + "\n");
        }
        try {
            return route.get();
        } catch (IOException | UncheckedIOException e) {
            return Answer.text(503, Failures.describe(e) + "\n");
        }
    }

    private Families ofAgent(Measurements measurements) throws IOException {
        Optional<List<MeteredPod>> answered = podsIfAnswered();
        Families families = own.families(answered);
        answered.ifPresent(list -> VolumeMetrics.addTo(families, list));
        return MeasuredMetrics.addTo(families, measurements, false);
    }

    private Optional<List<MeteredPod>> podsIfAnswered() {
        try {
            return Optional.of(pods.get());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static Answer metrics(Families families) throws IOException {
        return new Answer(200, Families.CONTENT_TYPE, families.toText());
    }
}

package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.report.status.DeviceJson;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.report.status.ServiceJson;
import io.cglet.agent.report.status.ServiceView;
import io.cglet.agent.server.control.ControlServer;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.agent.server.control.Wire;
import io.cglet.agent.source.file.LocalSource;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Answers the control socket. Only reading the state runs on the loop; encoding and copying do not. */
final class Requests implements ControlServer.Handler {
    private static final Duration LONGEST_PAUSE = Duration.ofDays(365);
    private static final int POLLS_AFTER_RESTART = 100;

    private final AgentParts parts;
    private final RemoteCommands commands;
    private final EventLoop loop;
    private final PodQueries queries;
    private final ContainerStreams streams;
    private final WorkloadRequests workloads;

    Requests(AgentParts parts, RemoteCommands commands) {
        this.commands = commands;
        this.workloads = new WorkloadRequests(parts);
        this.parts = parts;
        this.loop = parts.loop();
        this.queries = parts.reconciler().queries();
        this.streams = new ContainerStreams(loop, queries, parts.deps().runtimes());
    }

    @Override
    public JsonNode answer(JsonNode request, Wire wire) throws IOException {
        String name = request.path("operation").asText();
        Operation operation = Arrays.stream(Operation.values())
                .filter(known -> known.name().equals(name))
                .findFirst()
                .orElseThrow(
                        () -> Refusal.ofBadInput("this agent does not know the request; it may be an older release"));
        NamespacedName key = new NamespacedName(
                request.path("namespace").asText(), request.path("name").asText());
        ObjectNode answer = JsonNodeFactory.instance
                .objectNode()
                .put("simulated", parts.identity().simulated());
        switch (operation) {
            case PODS -> answer.set("items", pods(key, request));
            case NODE ->
                answer.<ObjectNode>set("node", parts.describeNode())
                        .set(
                                "devices",
                                loop.ask(() -> DeviceJson.list(queries.devices(), queries.views(any -> true, false))));
            case QUOTAS -> answer.set("items", quotas(key));
            case WORKLOADS -> answer.set("items", workloads.list(WorkloadRequests.idIn(request, key)));
            case CLAIMS ->
                answer.set(
                        "items", workloads.claims(key, request.path("measured").asBoolean()));
            case POLICIES -> answer.set("items", PolicyRequests.list(parts.policies(), key));
            case SERVICES -> answer.set("items", services(key));
            case DIFF -> workloads.diff(read(request)).forEach(answer.putArray("lines")::add);
            case STOP, START ->
                workloads.setStopped(
                        WorkloadRequests.idIn(request, key),
                        operation == Operation.STOP,
                        request.path("wait").asBoolean());
            case ROLLOUT_RESTART -> workloads.restart(WorkloadRequests.idIn(request, key));
            case EVENTS, FLUSH -> parts.records().answer(operation == Operation.FLUSH, request, answer);
            case COMMAND -> commands.serve(wire);
            case LOGS -> streams.logs(key, request, wire);
            case EXEC -> answer.put("code", streams.exec(key, request, wire));
            case DEBUG ->
                answer.put("code", new DebugSession(loop, queries, parts.deps().runtimes(), key).serve(request, wire));
            case APPLY -> apply(read(request), answer);
            case DELETE -> delete(key, request, answer);
            case RESTART -> restart(key, answer);
            case PAUSE -> loop.ask(() -> queries.pause(key, pauseLength(request)));
        }
        return answer;
    }

    /** An empty namespace or name stands for all. */
    static boolean matches(NamespacedName pattern, NamespacedName key) {
        return (pattern.namespace().isEmpty() || pattern.namespace().equals(key.namespace()))
                && (pattern.name().isEmpty() || pattern.name().equals(key.name()));
    }

    private ArrayNode pods(NamespacedName pattern, JsonNode request) throws IOException {
        List<PodView> views = loop.ask(() -> {
            List<PodView> found = queries.views(
                    key -> matches(pattern, key), request.path("measured").asBoolean());
            if (found.isEmpty()
                    && !pattern.name().isEmpty()
                    && !request.path("mayBeMissing").asBoolean()) {
                throw queries.notFound(pattern);
            }
            return found;
        });
        PodJson.Node node = parts.identity();
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (PodView view : views) {
            ObjectNode item = items.addObject().putPOJO("summary", PodSummary.of(view));
            if (request.path("objects").asBoolean()) {
                item.set("object", PodJson.of(view, node));
            }
        }
        return items;
    }

    private ArrayNode services(NamespacedName pattern) throws IOException {
        PodJson.Node node = parts.identity();
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (ServiceView view : loop.ask(parts.reconciler().services()::views)) {
            if (matches(pattern, view.service().key())) {
                items.addObject().set("object", ServiceJson.of(view, node.address()));
            }
        }
        return items;
    }

    private ArrayNode quotas(NamespacedName pattern) throws IOException {
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        loop.ask(() -> queries.quotas(
                        parts.claims().bound(), parts.reconciler().services().views()))
                .forEach((key, quota) -> {
                    if (matches(pattern, key)) {
                        items.add(quota);
                    }
                });
        if (items.isEmpty() && !pattern.name().isEmpty()) {
            throw Refusal.of("quota \"" + pattern.name() + "\" not found");
        }
        return items;
    }

    private Manifests read(JsonNode request) throws IOException {
        return UploadedManifests.read(parts.reader(), request);
    }

    private void apply(Manifests manifests, ObjectNode answer) throws IOException {
        parts.source().apply(manifests).forEach(answer.putArray("lines")::add);
        ArrayNode warnings = answer.putArray("warnings");
        manifests.problems().forEach(problem -> warnings.add(problem.toString()));
        manifests.skippedNotice().ifPresent(warnings::add);
        for (Workload workload : manifests.workloads()) {
            parts.deps()
                    .runtimes()
                    .of(workload.template())
                    .support(workload.samplePod())
                    .refusals()
                    .forEach(refusal -> warnings.add(workload.key().name() + " cannot run as it is: " + refusal));
        }
    }

    private void delete(NamespacedName key, JsonNode request, ObjectNode answer) throws IOException {
        String kind = request.path("kind").asText();
        LocalSource.Deleted deleted = workloads.delete(kind, key).orElse(null);
        if (deleted == null) {
            deleted = request.has("files")
                    ? parts.source().delete(read(request))
                    : parts.source().delete(kind, key);
        }
        deleted.lines().forEach(answer.putArray("lines")::add);
        if (request.path("wait").asBoolean()) {
            workloads.awaitStopped(deleted.workloads());
            PolicyRequests.awaitRestored(parts.policies(), deleted);
        }
    }

    /** Watches the pod for a moment, since only the syncs that follow show whether it can start. */
    private void restart(NamespacedName key, ObjectNode answer) throws IOException {
        loop.ask(() -> queries.restart(key));
        for (int poll = 0; poll < POLLS_AFTER_RESTART; poll++) {
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
            Optional<StatusReason> statusReason = loop.ask(() -> queries.waitsFor(key));
            if (statusReason.isPresent()) {
                answer.put(
                        "waits",
                        statusReason.get().reason() + ": " + statusReason.get().message());
                return;
            }
            if (loop.ask(() -> queries.hasStarted(key))) {
                return;
            }
        }
        answer.put("waits", "its containers have not started yet; see cglet get pods");
    }

    private static Duration pauseLength(JsonNode request) throws Refusal {
        Duration length = Duration.ofMillis(request.path("millis").asLong());
        if (length.isNegative() || length.compareTo(LONGEST_PAUSE) > 0) {
            throw Refusal.ofBadInput("a pause lasts from 0s to a year");
        }
        return length;
    }
}

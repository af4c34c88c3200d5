package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.EventStore;
import io.cglet.agent.server.control.NoAgentException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** A state folder's events as core/v1 Events: from its agent while there is one, and else from its files. */
final class EventFeed {
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final Session session;
    private final ObjectNode request;

    /** The count that each event had when it was last handed out, the oldest first. */
    private final Map<String, Integer> seen = new LinkedHashMap<>();

    private OptionalLong revision = OptionalLong.empty();
    private Optional<FileTime> storedAt = Optional.empty();

    EventFeed(Session session, ObjectNode request) {
        this.session = session;
        this.request = request;
    }

    /** All that there are now. */
    List<JsonNode> first() throws IOException {
        try {
            return unseenIn(session.view(request));
        } catch (NoAgentException e) {
            if (!Files.exists(session.stateDir().events())) {
                throw e;
            }
            session.terminal().notice("no agent is running; these are the stored events");
            return stored();
        }
    }

    /** Waits a while for events that are new or have happened again. It outlasts the agent and finds the next. */
    List<JsonNode> next() throws IOException, InterruptedException {
        ObjectNode asking = request.deepCopy();
        revision.ifPresent(after -> asking.put("after", after));
        try {
            return unseenIn(session.client().ask(asking));
        } catch (IOException agentGoneOrBusy) {
            revision = OptionalLong.empty();
            Thread.sleep(RETRY.toMillis());
            return stored();
        }
    }

    private List<JsonNode> unseenIn(JsonNode answer) {
        revision = OptionalLong.of(answer.path("revision").asLong());
        return unseen(answer.path("items").valueStream().toList());
    }

    private List<JsonNode> stored() throws IOException {
        Path file = session.stateDir().events();
        Optional<FileTime> before = storedAt;
        storedAt = Files.exists(file) ? Optional.of(Files.getLastModifiedTime(file)) : Optional.empty();
        if (storedAt.equals(before)) {
            return List.of();
        }
        NamespacedName pattern = new NamespacedName(
                request.path("namespace").asText(), request.path("name").asText());
        return unseen(EventStore.read(session.stateDir()).stream()
                .filter(stored -> stored.event().subject().matches(pattern))
                .<JsonNode>map(EventStore.Stored::toJson)
                .toList());
    }

    private List<JsonNode> unseen(List<JsonNode> events) {
        List<JsonNode> fresh = new ArrayList<>();
        for (JsonNode event : events) {
            String name = event.at("/metadata/name").asText();
            int count = event.path("count").asInt();
            if (count > seen.getOrDefault(name, 0)) {
                seen.remove(name);
                seen.put(name, count);
                fresh.add(event);
            }
        }
        while (seen.size() > 10 * EventLog.MOST_EVENTS) {
            seen.remove(seen.keySet().iterator().next());
        }
        return fresh;
    }
}

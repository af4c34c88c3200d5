package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Keeps the Node's {@code status.volumesInUse}, which is what stops the controller from detaching a volume that is mounted. */
final class VolumesInUse {
    private final Api api;
    private final String path;
    private final Reflector watched;
    private final RetryingTask task;
    private final List<CompletableFuture<JsonNode>> waiting = new ArrayList<>();
    private Optional<Set<String>> wanted = Optional.empty();

    VolumesInUse(Reflector.Context context, String nodeName, Reflector watched) {
        this.api = context.api();
        this.path = Api.nodePath(nodeName);
        this.watched = watched;
        this.task = new RetryingTask("report the volumes in use", context.worker(), context.outages(), this::write);
    }

    synchronized void set(Set<String> names) {
        wanted = Optional.of(names);
        check();
    }

    /** For when the Node has changed. Nothing is withdrawn before the first {@link #set}. */
    synchronized void check() {
        if (wanted.isPresent()
                && watched.objects().values().stream()
                        .anyMatch(node -> !namesIn(node).equals(wanted.get()))) {
            task.request(Duration.ZERO);
        }
    }

    /** The Node as it is once it lists all that has been set so far. */
    synchronized CompletableFuture<JsonNode> confirm() {
        CompletableFuture<JsonNode> node = new CompletableFuture<>();
        waiting.add(node);
        task.request(Duration.ZERO);
        return node;
    }

    private void write() throws IOException {
        List<CompletableFuture<JsonNode>> served;
        Set<String> names;
        synchronized (this) {
            served = List.copyOf(waiting);
            waiting.clear();
            names = wanted.orElseThrow();
        }
        try {
            JsonNode node = written(names);
            served.forEach(it -> it.complete(node));
        } catch (IOException | RuntimeException e) {
            served.forEach(it -> it.completeExceptionally(e));
            throw e;
        }
    }

    /** The watch's copy may be from before the last write. */
    private JsonNode written(Set<String> names) throws IOException {
        JsonNode node = api.get(path);
        if (namesIn(node).equals(names)) {
            return node;
        }
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        new TreeSet<>(names).forEach(patch.putObject("status").putArray("volumesInUse")::add);
        return api.write("PATCH", path + "/status", patch);
    }

    static Set<String> namesIn(JsonNode node) {
        return node.at("/status/volumesInUse")
                .valueStream()
                .map(JsonNode::asText)
                .collect(Collectors.toSet());
    }
}

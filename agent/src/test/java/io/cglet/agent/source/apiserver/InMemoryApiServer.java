package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** An API server with one Node and its pods. Tests change the pods directly, also while the node cannot reach it. */
public final class InMemoryApiServer implements Api {
    public static final String NODE = "node";

    private static final String PODS = "/api/v1/pods";

    private record Watch(String collection, Consumer<JsonNode> events, CompletableFuture<Void> ended) {}

    private final Map<String, ObjectNode> pods = new TreeMap<>();
    private final List<Watch> watches = new ArrayList<>();

    /** Every change of a pod. The resourceVersion is the number of changes so far. */
    private final List<JsonNode> changes = new ArrayList<>();

    private int compactedTo;
    private boolean down;

    /** By name, without mirror pods. Change them only through this class. */
    public Map<String, ObjectNode> boundPods() {
        Map<String, ObjectNode> bound = new TreeMap<>(pods);
        bound.values().removeIf(MirrorPods::isMirror);
        return bound;
    }

    public static boolean isFinished(JsonNode pod) {
        return List.of("Succeeded", "Failed").contains(pod.at("/status/phase").asText());
    }

    public static boolean isBeingDeleted(JsonNode pod) {
        return pod.path("metadata").has("deletionTimestamp");
    }

    public static String uidOf(JsonNode pod) {
        return pod.at("/metadata/uid").asText();
    }

    /** Gives the pod its UID. The name must be free. */
    public ObjectNode create(JsonNode document) {
        ObjectNode pod = document.deepCopy();
        pod.withObjectProperty("metadata")
                .put("uid", new UUID(1, changes.size()).toString())
                .put("creationTimestamp", Instant.ofEpochSecond(changes.size()).toString());
        pod.withObjectProperty("spec").put("nodeName", NODE);
        pod.putObject("status").put("phase", "Pending");
        pods.put(Reflector.keyOf(pod).name(), pod);
        announce("ADDED", pod);
        return pod;
    }

    public void update(String name, Consumer<ObjectNode> change) {
        change.accept(pods.get(name));
        announce("MODIFIED", pods.get(name));
    }

    /** With a grace period, the pod stays until its node deletes it. */
    public void delete(String name, int graceSeconds) {
        if (graceSeconds == 0) {
            announce("DELETED", pods.remove(name));
        } else if (graceSeconds
                < pods.get(name).at("/metadata/deletionGracePeriodSeconds").asInt(Integer.MAX_VALUE)) {
            update(
                    name,
                    pod -> pod.withObjectProperty("metadata")
                            .put("deletionTimestamp", Instant.EPOCH.toString())
                            .put("deletionGracePeriodSeconds", graceSeconds));
        }
    }

    private void announce(String type, ObjectNode pod) {
        pod.withObjectProperty("metadata").put("resourceVersion", Integer.toString(changes.size() + 1));
        ObjectNode event = JsonNodeFactory.instance.objectNode().put("type", type);
        event.set("object", pod.deepCopy());
        changes.add(event);
        watches.removeIf(watch -> watch.ended().isDone());
        watches.stream()
                .filter(watch -> watch.collection().equals(PODS))
                .forEach(watch -> watch.events().accept(event.deepCopy()));
    }

    public boolean isDown() {
        return down;
    }

    public void setDown(boolean isDown) {
        down = isDown;
        if (down) {
            breakWatches();
        }
    }

    public void breakWatches() {
        List<Watch> broken = List.copyOf(watches);
        watches.clear();
        broken.forEach(watch -> watch.ended().completeExceptionally(FakeApi.failure(0, 0)));
    }

    /** A watch from an earlier resourceVersion gets 410 Gone from now on. */
    public void compact() {
        compactedTo = changes.size();
    }

    @Override
    public CompletableFuture<Void> watch(String path, Consumer<JsonNode> events) {
        int from = Integer.parseInt(path.substring(path.lastIndexOf('=') + 1));
        if (down || from < compactedTo) {
            return CompletableFuture.failedFuture(FakeApi.failure(down ? 0 : ApiFailure.GONE, 0));
        }
        Watch watch = new Watch(collectionOf(path), events, new CompletableFuture<>());
        if (watch.collection().equals(PODS)) {
            changes.subList(from, changes.size()).forEach(event -> events.accept(event.deepCopy()));
        }
        watches.add(watch);
        return watch.ended();
    }

    private static String collectionOf(String path) {
        return path.substring(0, path.indexOf('?'));
    }

    @Override
    public CompletableFuture<JsonNode> send(String method, String path, Optional<JsonNode> body, Duration timeout) {
        try {
            if (down) {
                throw FakeApi.failure(0, 0);
            }
            JsonNode answer =
                    method.equals("GET") ? list(collectionOf(path)) : change(method, path, body.orElseThrow());
            return CompletableFuture.completedFuture(answer.deepCopy());
        } catch (ApiFailure e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private JsonNode list(String collection) {
        ObjectNode list = Api.object("v1", "List");
        list.putObject("metadata").put("resourceVersion", Integer.toString(changes.size()));
        ArrayNode items = list.putArray("items");
        if (collection.equals(PODS)) {
            pods.values().forEach(items::add);
        } else if (collection.equals("/api/v1/nodes")) {
            items.addObject().putObject("metadata").put("name", NODE).put("uid", "node-uid");
        }
        return list;
    }

    private JsonNode change(String method, String path, JsonNode body) throws ApiFailure {
        if (method.equals("POST")) {
            if (pods.containsKey(Reflector.keyOf(body).name())) {
                throw FakeApi.failure(ApiFailure.CONFLICT, 0);
            }
            return create(body);
        }
        String name = path.replaceFirst(".*/pods/([^/]+).*", "$1");
        ObjectNode pod = pods.get(name);
        if (pod == null) {
            throw FakeApi.failure(ApiFailure.NOT_FOUND, 0);
        }
        boolean deletes = method.equals("DELETE");
        if (!body.at(deletes ? "/preconditions/uid" : "/metadata/uid").asText().equals(uidOf(pod))) {
            throw FakeApi.failure(ApiFailure.CONFLICT, 0);
        }
        if (deletes) {
            delete(name, body.path("gracePeriodSeconds").asInt());
        } else {
            assertThat(!isFinished(pod) || isFinished(body))
                    .as("%s stays finished: %s", name, body)
                    .isTrue();
            update(name, it -> it.set("status", patched(body.path("status"))));
        }
        return pod;
    }

    /** The node is the only writer here, and its patch names every field, so no merge is needed. */
    private static ObjectNode patched(JsonNode patch) {
        ObjectNode status = patch.deepCopy();
        status.removeNulls();
        for (JsonNode field : status) {
            if (field instanceof ArrayNode list) {
                list.removeIf(item -> item.has("$patch"));
                list.forEach(item -> ((ObjectNode) item).removeNulls());
            }
        }
        return status;
    }
}

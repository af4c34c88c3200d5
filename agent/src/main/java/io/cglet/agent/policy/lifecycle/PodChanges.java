package io.cglet.agent.policy.lifecycle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** What an edit means for a pod that is running. */
public final class PodChanges {
    private static final List<String> CONTAINER_LISTS = List.of("initContainers", "containers", "ephemeralContainers");

    /** The pod's fields that shape each of its processes. */
    private static final List<String> INHERITED = List.of("securityContext", "runtimeClassName");

    private static final List<String> POD_RESOURCES = List.of("resources", "overhead");

    private PodChanges() {}

    /** Puts a new version in force, and asks for a restart of just those containers that need one. */
    public static PodState allocate(PodState state, Pod next, Moment now) {
        if (state.allocation().isEmpty()) {
            return state.withDesired(state.desired().withLastRun(Optional.empty()))
                    .withAllocation(Optional.of(new Allocation(
                            next, Optional.empty(), now, false, Map.of(), Optional.empty(), Optional.empty())));
        }
        Allocation before = state.allocation().get();
        Set<String> touched = needingRestart(before.pod(), next);
        touched.removeIf(name -> keepsItsRun(state, next, name));
        Map<String, ContainerState> containers = new HashMap<>();
        state.containers().forEach((name, container) -> {
            if (touched.contains(name)) {
                containers.put(name, container.withRestartRequested());
            } else {
                containers.put(name, resized(before.pod(), next, name) ? container.withBackOffCleared() : container);
            }
        });
        // Otherwise the pod was admitted with its manifest's values, and what it still asks for is adjusted again.
        boolean adjustmentsHold =
                before.pod().withEphemeralContainers(List.of()).hasSpecOf(next.withEphemeralContainers(List.of()))
                        && AdjustmentAnnotations.of(before.pod()).equals(AdjustmentAnnotations.of(next));
        Optional<Pod> superseded = before.superseded()
                .filter(old -> hasInstanceToReplace(state.containers()))
                .or(() -> Optional.of(before.pod()))
                .filter(old -> hasInstanceToReplace(containers));
        return state.withContainers(containers)
                .withAllocation(Optional.of(new Allocation(
                        next,
                        superseded,
                        before.startedAt(),
                        before.initialized(),
                        before.pins(),
                        before.adjustments()
                                .map(all -> adjustmentsHold
                                        ? all
                                        : Adjustment.afterEdit(all, AdjustmentAnnotations.of(next)))
                                .filter(all -> !all.isEmpty()),
                        before.blocks())));
    }

    /** As under a kubelet, a new image neither interrupts nor repeats the work of an init container in a cluster. */
    private static boolean keepsItsRun(PodState state, Pod next, String name) {
        return state.source().isScheduled()
                && PodPhases.isPlainInit(next.spec(), name)
                && !resizeNeedsRestart(state.pod(), next, name)
                && (state.instance(name).isPresent()
                        || PodPhases.hasPassed(
                                state, next.spec().container(name).orElseThrow()));
    }

    /** Whether a container still runs that was started from an earlier version. */
    public static boolean hasInstanceToReplace(Map<String, ContainerState> containers) {
        return containers.values().stream()
                .anyMatch(it -> it.restartRequested() && it.instance().isPresent());
    }

    /** The containers of either version that cannot go from one to the other while they run. */
    public static Set<String> needingRestart(Pod before, Pod after) {
        JsonNode oldSpec = before.document().path("spec");
        JsonNode newSpec = after.document().path("spec");
        boolean inheritedChanged =
                INHERITED.stream().anyMatch(field -> !oldSpec.path(field).equals(newSpec.path(field)));
        Map<String, ObjectNode> oldShapes = shapes(oldSpec);
        Map<String, ObjectNode> newShapes = shapes(newSpec);
        Set<String> names = new TreeSet<>(oldShapes.keySet());
        names.addAll(newShapes.keySet());
        names.removeIf(name -> !inheritedChanged
                && Objects.equals(oldShapes.get(name), newShapes.get(name))
                && !resizeNeedsRestart(before, after, name));
        return names;
    }

    /** A digest of all that a container cannot change while it runs, whatever the order of the manifest's keys. */
    public static String revision(Pod pod, String container) {
        JsonNode spec = pod.document().path("spec");
        ObjectNode shape = shapes(spec).getOrDefault(container, JsonNodeFactory.instance.objectNode());
        INHERITED.forEach(field -> shape.set("pod." + field, spec.get(field)));
        return Json.digest(shape);
    }

    /** Each container's document without the fields that change in place, and with the volumes that it mounts. */
    private static Map<String, ObjectNode> shapes(JsonNode spec) {
        Map<String, ObjectNode> shapes = new HashMap<>();
        for (String list : CONTAINER_LISTS) {
            for (JsonNode container : spec.path(list)) {
                ObjectNode shape = ((ObjectNode) container).remove(List.of("resources", "resizePolicy"));
                List<String> mounted =
                        new ArrayList<>(container.path("volumeMounts").findValuesAsText("name"));
                mounted.addAll(container.path("volumeDevices").findValuesAsText("name"));
                for (JsonNode volume : spec.path("volumes")) {
                    if (mounted.contains(volume.path("name").asText())) {
                        shape.withArrayProperty("pod.volumes").add(volume);
                    }
                }
                shapes.put(container.path("name").asText(), shape.put("list", list));
            }
        }
        return shapes;
    }

    private static boolean resizeNeedsRestart(Pod before, Pod after, String name) {
        Container old = before.spec().container(name).orElseThrow();
        Container next = after.spec().container(name).orElseThrow();
        return next.resizePolicy().entrySet().stream()
                .filter(policy -> policy.getValue() == Container.ResizePolicy.RESTART_CONTAINER)
                .map(Map.Entry::getKey)
                .anyMatch(resource -> !old.resources()
                                .request(resource)
                                .equals(next.resources().request(resource))
                        || !limitOf(before, old, resource).equals(limitOf(after, next, resource)));
    }

    /** A container without a limit has the pod's, so a resize of the pod is one of that container too. */
    private static Quantity limitOf(Pod pod, Container container, String resource) {
        Quantity own = container.resources().limit(resource);
        return own.signum() > 0 ? own : pod.spec().resources().limit(resource);
    }

    private static boolean resized(Pod before, Pod after, String name) {
        return !before.spec()
                .container(name)
                .map(Container::resources)
                .equals(after.spec().container(name).map(Container::resources));
    }

    /** The edited pod with the resources that it has now, so that the rest of an edit need not wait for a resize. */
    public static Pod withResourcesOf(Pod current, Pod edited) {
        ObjectNode document = edited.document();
        ObjectNode spec = document.withObjectProperty("spec");
        JsonNode currentSpec = current.document().path("spec");
        POD_RESOURCES.forEach(field -> copy(currentSpec, spec, field));
        for (String list : CONTAINER_LISTS) {
            for (JsonNode container : spec.path(list)) {
                for (JsonNode old : currentSpec.path(list)) {
                    if (old.path("name").equals(container.path("name"))) {
                        copy(old, (ObjectNode) container, "resources");
                        copy(old, (ObjectNode) container, "resizePolicy");
                    }
                }
            }
        }
        return Pod.of(document);
    }

    private static void copy(JsonNode from, ObjectNode to, String field) {
        if (from.has(field)) {
            to.set(field, from.get(field));
        } else {
            to.remove(field);
        }
    }
}

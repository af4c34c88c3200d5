package io.cglet.agent.pods;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Adds the ephemeral containers of {@code cglet debug} to pods that no cluster manages. To the pod's source and controller
 * they are as a default is: part of what runs, and not of what was given. Call it on the reconciler's thread.
 */
public final class DebugContainers {
    /** Those that have ended stay for their logs. A cluster keeps all, but its pods do not live for years. */
    private static final int ENDED_TO_KEEP = 4;

    private final Dependencies deps;
    private final PodStore store;
    private final PodQueries queries;

    DebugContainers(Dependencies deps, PodStore store, PodQueries queries) {
        this.deps = deps;
        this.store = store;
        this.queries = queries;
    }

    /** Takes a core/v1 EphemeralContainer. */
    public PodState add(NamespacedName key, ObjectNode container) throws Refusal {
        PodEntry entry = queries.require(key);
        PodState pod = entry.state();
        String name = container.path("name").asText();
        String target = container.path("targetContainerName").asText();
        if (pod.source() == SourceKind.API_SERVER) {
            throw Refusal.of("pod " + key + " is the cluster's; use kubectl debug");
        }
        if (!entry.holdsResources() || PodPhases.isWindingDown(pod)) {
            throw Refusal.of("pod " + key + " is not running; see: cglet describe pod " + key.name());
        }
        if (pod.containers().containsKey(name)
                || Stream.of(pod.pod(), pod.desiredPod())
                        .anyMatch(it -> it.spec().container(name).isPresent())) {
            throw Refusal.of("pod " + key + " already has a container \"" + name + "\"; choose another name");
        }
        List<String> names =
                pod.pod().spec().allContainers().stream().map(Container::name).toList();
        if (!target.isEmpty() && !names.contains(target)) {
            throw Refusal.of("pod " + key + " has no container \"" + target + "\" to target; it has "
                    + String.join(", ", names));
        }
        if (!container.has("image") && !deps.runtimes().isHostPod(pod.pod())) {
            throw Refusal.ofBadInput("pod " + key + " runs from images, so give --image");
        }
        List<JsonNode> next = new ArrayList<>(documentsOf(pod));
        List<JsonNode> ended = next.stream()
                .filter(it -> pod.container(nameOf(it)).lastExit().isPresent())
                .toList();
        next.removeAll(ended.subList(0, Math.max(0, ended.size() - ENDED_TO_KEEP)));
        next.add(container);
        replace(entry, next);
        return entry.state();
    }

    /** For one that has not started, and that nobody waits for any more. */
    public void withdraw(NamespacedName key, String name) {
        store.find(key).ifPresent(entry -> {
            replace(
                    entry,
                    documentsOf(entry.state()).stream()
                            .filter(it -> !nameOf(it).equals(name))
                            .toList());
            entry.startProblems.remove(name);
        });
    }

    /** Why the last try to start it failed, if it did. */
    public Optional<StatusReason> startProblem(NamespacedName key, String name) {
        return store.find(key).map(entry -> entry.startProblems.get(name)).map(PodEntry.StartProblem::statusReason);
    }

    /** An edit that the node has refused, or has not looked at yet, neither holds this up nor comes into force with it. */
    private void replace(PodEntry entry, List<JsonNode> containers) {
        store.update(entry, pod -> {
            DesiredSpec desired = pod.desired();
            PodState wanted = pod.withDesired(
                    desired.edited(desired.given(), pod.desiredPod().withEphemeralContainers(containers)));
            return pod.allocation().isEmpty()
                    ? wanted
                    : PodChanges.allocate(wanted, pod.pod().withEphemeralContainers(containers), deps.now());
        });
    }

    /** An edit of the manifest leaves them be, unless it takes the name of one. */
    static Pod carriedOver(PodState pod, Pod edited) {
        return pod.source() == SourceKind.API_SERVER
                        || pod.ephemeralContainers().isEmpty()
                ? edited
                : edited.withEphemeralContainers(documentsOf(pod).stream()
                        .filter(it -> edited.spec().container(nameOf(it)).isEmpty())
                        .toList());
    }

    private static List<JsonNode> documentsOf(PodState pod) {
        List<String> names =
                pod.ephemeralContainers().stream().map(Container::name).toList();
        return pod.pod().ephemeralContainers().stream()
                .filter(it -> names.contains(nameOf(it)))
                .toList();
    }

    private static String nameOf(JsonNode container) {
        return container.path("name").asText();
    }
}

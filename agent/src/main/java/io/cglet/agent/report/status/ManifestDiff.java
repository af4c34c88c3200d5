package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.ReplicaSpec;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.policy.workload.Revisions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What applying some manifests would change, as lines for people. Nothing at all if they would change nothing. */
public final class ManifestDiff {
    private final List<String> lines = new ArrayList<>();

    private ManifestDiff() {}

    /** {@code views} are those of the node's workloads. {@code restartsWholePod} is what the runtimes say of an edit. */
    public static List<String> of(
            Manifests next,
            List<WorkloadView> views,
            ConfigObjects objects,
            Policies policies,
            BiPredicate<Pod, Pod> restartsWholePod) {
        ManifestDiff diff = new ManifestDiff();
        for (Policy policy : next.policies()) {
            diff.object(
                    policy.kind(),
                    policy.key(),
                    policies.all().stream()
                            .filter(it ->
                                    it.kind().equals(policy.kind()) && it.key().equals(policy.key()))
                            .findFirst(),
                    policy);
        }
        next.configMaps()
                .forEach(it -> diff.object(
                        "ConfigMap",
                        it.key(),
                        Optional.ofNullable(objects.configMaps().get(it.key())),
                        it));
        next.secrets()
                .forEach(it -> diff.object(
                        "Secret",
                        it.key(),
                        Optional.ofNullable(objects.secrets().get(it.key())),
                        it));
        for (Workload workload : next.workloads()) {
            Optional<WorkloadView> view = views.stream()
                    .filter(it -> it.workload().id().equals(workload.id()))
                    .findFirst();
            if (diff.object(
                    workload.kind().toString(),
                    workload.key(),
                    view.map(it -> WorkloadJson.manifest(it.workload())),
                    WorkloadJson.manifest(workload))) {
                view.ifPresent(it ->
                        effects(it, workload, restartsWholePod).forEach(effect -> diff.lines.add("  => " + effect)));
            }
        }
        return diff.lines;
    }

    /** Says whether there is a difference. */
    private boolean object(String kind, NamespacedName key, Optional<?> before, Object after) {
        String name = kind.toLowerCase(Locale.ROOT) + " " + key;
        if (before.isEmpty()) {
            return lines.add("+ " + name + " is created");
        }
        Map<String, String> old = leaves(before.get());
        Map<String, String> next = leaves(after);
        if (old.equals(next)) {
            return false;
        }
        lines.add("~ " + name + " is changed");
        UnaryOperator<String> shown = value -> kind.equals("Secret") ? "(hidden)" : value;
        Stream.concat(old.keySet().stream(), next.keySet().stream())
                .distinct()
                .sorted()
                .filter(path -> !Objects.equals(old.get(path), next.get(path)))
                .forEach(path -> {
                    Optional.ofNullable(old.get(path))
                            .ifPresent(value -> lines.add("  - " + path + ": " + shown.apply(value)));
                    Optional.ofNullable(next.get(path))
                            .ifPresent(value -> lines.add("  + " + path + ": " + shown.apply(value)));
                });
        return true;
    }

    private static Map<String, String> leaves(Object object) {
        Map<String, String> leaves = new HashMap<>();
        Json.MAPPER.<JsonNode>valueToTree(object).forEachEntry((name, value) -> flatten(name, value, leaves));
        return leaves;
    }

    private static void flatten(String path, JsonNode json, Map<String, String> leaves) {
        if (json.isObject()) {
            json.forEachEntry((name, value) -> flatten(path + "." + name, value, leaves));
        } else if (json.isArray()) {
            IntStream.range(0, json.size()).forEach(i -> flatten(path + "[" + i + "]", json.get(i), leaves));
        } else {
            leaves.put(path, json.toString());
        }
    }

    private static List<String> effects(WorkloadView view, Workload next, BiPredicate<Pod, Pod> restartsWholePod) {
        Workload before = view.workload();
        List<String> effects = new ArrayList<>();
        String pods = view.pods().stream().map(pod -> pod.key().name()).sorted().collect(Collectors.joining(", "));
        boolean newRevision =
                !Revisions.of(before.kind(), before.template()).equals(Revisions.of(next.kind(), next.template()));
        if (next.kind() == Workload.Kind.POD) {
            view.pods()
                    .forEach(
                            pod -> effects.add(effectOnPod(pod, before.template(), next.template(), restartsWholePod)));
        } else if (next.kind() == Workload.Kind.CRON_JOB) {
            effects.add("applies to later Jobs; restarts nothing");
        } else if (!newRevision) {
            effects.add("restarts nothing");
        } else if (next.kind() == Workload.Kind.JOB) {
            effects.add("runs the Job again from the beginning");
        } else if (next.replicaSpec().paused() || next.replicaSpec().strategy() == ReplicaSpec.Strategy.ON_DELETE) {
            effects.add("restarts nothing "
                    + (next.replicaSpec().paused() ? "while it is paused" : "until you delete a pod"));
        } else {
            String containers = next.template().spec().allContainers().stream()
                    .map(Container::name)
                    .collect(Collectors.joining(", "));
            effects.add("replaces pods by " + ApiNames.of(next.replicaSpec().strategy())
                    + (next.replicaSpec().partition() > 0
                            ? " from partition " + next.replicaSpec().partition()
                            : "") + ": " + pods + " (containers: " + containers + ")");
        }
        if (before.replicas() != next.replicas()) {
            effects.add("goes from " + before.replicas() + " to " + next.replicas() + " pods");
        }
        return effects;
    }

    private static String effectOnPod(PodState pod, Pod before, Pod after, BiPredicate<Pod, Pod> restartsWholePod) {
        if (PodPhases.isFinished(pod) && !before.hasSpecOf(after)) {
            return "runs the pod again";
        }
        if (QosClass.of(before) != QosClass.of(after) || restartsWholePod.test(before, after)) {
            return "restarts all containers";
        }
        Set<String> restarted = PodChanges.needingRestart(before, after);
        return restarted.isEmpty() ? "restarts nothing" : "restarts containers: " + String.join(", ", restarted);
    }
}

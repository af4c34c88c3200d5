package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.StaticPod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Problem;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * What a source holds. An object with an error is left out, so use none of it when {@link #hasErrors}.
 *
 * @param skippedKinds how many objects there were of each kind that cglet does not read
 */
public record Manifests(
        List<Workload> workloads,
        List<ConfigMap> configMaps,
        List<Secret> secrets,
        List<Policy> policies,
        Map<String, Integer> skippedKinds,
        List<Problem> problems) {

    /** A source that could not be read at all. */
    public static Manifests unreadable(Problem problem) {
        return new Manifests(List.of(), List.of(), List.of(), List.of(), Map.of(), List.of(problem));
    }

    /** Joins several sources. A pod that two workloads name is an error. */
    public static Manifests join(Collection<Manifests> sources) {
        List<Workload> workloads = new ArrayList<>();
        List<ConfigMap> configMaps = new ArrayList<>();
        List<Secret> secrets = new ArrayList<>();
        List<Policy> policies = new ArrayList<>();
        Map<String, Integer> skipped = new TreeMap<>();
        List<Problem> problems = new ArrayList<>();
        Map<String, Workload> owners = new HashMap<>();
        for (Manifests source : sources) {
            configMaps.addAll(source.configMaps);
            secrets.addAll(source.secrets);
            policies.addAll(source.policies);
            source.skippedKinds.forEach((kind, count) -> skipped.merge(kind, count, Integer::sum));
            problems.addAll(source.problems);
            for (Workload workload : source.workloads) {
                claim(workload, owners).ifPresentOrElse(problems::add, () -> workloads.add(workload));
            }
        }
        return new Manifests(
                List.copyOf(workloads),
                List.copyOf(configMaps),
                List.copyOf(secrets),
                List.copyOf(policies),
                Collections.unmodifiableMap(skipped),
                List.copyOf(problems));
    }

    private static Optional<Problem> claim(Workload workload, Map<String, Workload> owners) {
        for (String name : workload.objectNames()) {
            Workload first = owners.putIfAbsent(name, workload);
            if (first != null) {
                return Optional.of(new Problem(
                        Problem.Severity.ERROR,
                        workload.origin(),
                        workload.line(),
                        "metadata.name",
                        name + " is already defined by the " + first.kind() + " at " + first.origin() + ":"
                                + first.line(),
                        "rename or remove one of them"));
            }
        }
        return Optional.empty();
    }

    Manifests withStaticPodsOf(String node) {
        List<Workload> made = workloads.stream()
                .map(it -> it.kind() == Workload.Kind.POD
                        ? new Workload(
                                it.kind(), StaticPod.of(it.template(), node), it.definition(), it.origin(), it.line())
                        : it)
                .toList();
        return new Manifests(made, configMaps, secrets, policies, skippedKinds, problems);
    }

    /** Whether it has no object that cglet reads. */
    public boolean isEmpty() {
        return workloads.isEmpty() && configMaps.isEmpty() && secrets.isEmpty() && policies.isEmpty();
    }

    public boolean hasErrors() {
        return problems.stream().anyMatch(Problem::isError);
    }

    /** The one notice about other kinds, such as {@code skipped kinds that cglet does not read: Ingress (2)}. */
    public Optional<String> skippedNotice() {
        StringJoiner kinds = new StringJoiner(", ", "skipped kinds that cglet does not read: ", "");
        skippedKinds.forEach((kind, count) -> kinds.add(count == 1 ? kind : kind + " (" + count + ")"));
        return skippedKinds.isEmpty() ? Optional.empty() : Optional.of(kinds.toString());
    }
}

package io.cglet.agent.source.file;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.policy.admission.ObjectCounts;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.storage.ClaimAdmission;
import io.cglet.agent.source.SourceSnapshot;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Joins what the sources hold into one snapshot, and notes what two of them name. */
final class Merge {
    private final SourceSnapshot before;
    private final List<Workload> workloads = new ArrayList<>();
    private final Map<NamespacedName, ConfigMap> configMaps = new LinkedHashMap<>();
    private final Map<NamespacedName, Secret> secrets = new LinkedHashMap<>();
    private final Map<String, Policy> policies = new HashMap<>();
    private final Map<NamespacedName, String> podOrigins = new HashMap<>();
    private final Set<NamespacedName> contested = new HashSet<>();

    private final Map<String, String> origins = new HashMap<>();
    private final Set<Problem> conflicts = new LinkedHashSet<>();
    private DeclaredStorage storage = DeclaredStorage.NONE;

    Merge(SourceSnapshot before) {
        this.before = before;
    }

    void add(String origin, Contents contents) {
        workloads.addAll(contents.workloads());
        for (Workload workload : contents.workloads()) {
            for (NamespacedName key : workload.podKeys()) {
                String first = podOrigins.putIfAbsent(key, origin);
                if (first != null) {
                    conflict(Contents.objectName("Pod", key), origin, first);
                    contested.add(key);
                }
            }
            if (workload.owner().isPresent()) {
                claim(Contents.objectName(workload.kind().toString(), workload.key()), origin);
            }
        }
        contents.configMaps()
                .forEach(it -> addObject(
                        "ConfigMap",
                        it.key(),
                        it,
                        origin,
                        configMaps,
                        before.objects().configMaps()));
        contents.secrets()
                .forEach(it -> addObject(
                        "Secret",
                        it.key(),
                        it,
                        origin,
                        secrets,
                        before.objects().secrets()));
        for (Policy policy : contents.policies()) {
            if (claim(nameOf(policy), origin)) {
                policies.put(nameOf(policy), policy);
            } else {
                before.policies().all().stream()
                        .filter(old -> nameOf(old).equals(nameOf(policy)))
                        .forEach(old -> policies.put(nameOf(old), old));
            }
        }
    }

    private static String nameOf(Policy policy) {
        return Contents.objectName(policy.kind(), policy.key());
    }

    private <T> void addObject(
            String kind,
            NamespacedName key,
            T object,
            String origin,
            Map<NamespacedName, T> into,
            Map<NamespacedName, T> old) {
        if (claim(Contents.objectName(kind, key), origin)) {
            into.put(key, object);
        } else if (old.containsKey(key)) {
            into.put(key, old.get(key));
        }
    }

    /** For a file that has vanished or been emptied. It yields to the others, so that moving an object is no conflict. */
    void addYielding(Contents contents) {
        Set<Workload.Id> taken = workloads.stream().map(Workload::id).collect(Collectors.toSet());
        contents.workloads().stream().filter(it -> !taken.contains(it.id())).forEach(workloads::add);
        contents.configMaps().forEach(it -> configMaps.putIfAbsent(it.key(), it));
        contents.secrets().forEach(it -> secrets.putIfAbsent(it.key(), it));
        contents.policies().forEach(it -> policies.putIfAbsent(nameOf(it), it));
    }

    private boolean claim(String object, String origin) {
        String first = origins.putIfAbsent(object, origin);
        if (first != null) {
            conflict(object, origin, first);
        }
        return first == null;
    }

    private void conflict(String object, String origin, String first) {
        conflicts.add(Problem.inFile(origin, object + " is also in " + first, "rename or remove one of them"));
    }

    /** Leaves out the objects that exceed a quota, and says why. Those that were there before keep their place. */
    List<Problem> holdToQuotas(List<PersistentVolumeClaim> bound) {
        List<Problem> refused = new ArrayList<>(
                holdToQuotas("ConfigMap", configMaps, before.objects().configMaps()));
        refused.addAll(holdToQuotas("Secret", secrets, before.objects().secrets()));
        Policies all = new Policies(List.copyOf(policies.values()));
        ClaimAdmission claims =
                ClaimAdmission.of(DeclaredStorage.of(workloads, all, true), all, before.storage(), bound);
        storage = claims.storage();
        refused.addAll(new ClaimProblems(claims, origins).in(workloads));
        conflicts.addAll(refused);
        return refused;
    }

    private <T> List<Problem> holdToQuotas(String kind, Map<NamespacedName, T> objects, Map<NamespacedName, T> old) {
        List<NamespacedName> oldestFirst = objects.keySet().stream()
                .sorted(Comparator.comparing(key -> !old.containsKey(key)))
                .toList();
        List<Problem> refused = new ArrayList<>();
        ObjectCounts.excess(new Policies(List.copyOf(policies.values())), kind, oldestFirst)
                .forEach((key, why) -> {
                    String name = Contents.objectName(kind, key);
                    if (!old.containsKey(key)) {
                        objects.remove(key);
                        refused.add(Problem.inFile(
                                origins.getOrDefault(name, name),
                                name + " " + why,
                                "remove another, or raise the quota"));
                    }
                });
        return refused;
    }

    Set<Problem> conflicts() {
        return conflicts;
    }

    SourceSnapshot result(Set<String> unknownOrigins) {
        return new SourceSnapshot(
                SourceKind.LOCAL,
                List.copyOf(workloads),
                new SourceSnapshot.Undecided(Set.copyOf(unknownOrigins), Set.copyOf(contested), Set.of()),
                Map.of(),
                Set.of(),
                new ConfigObjects(Map.copyOf(configMaps), Map.copyOf(secrets)),
                new Policies(List.copyOf(policies.values())),
                unknownOrigins.isEmpty() ? storage : storage.incomplete());
    }
}

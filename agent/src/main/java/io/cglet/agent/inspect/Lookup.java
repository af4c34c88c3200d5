package io.cglet.agent.inspect;

import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** One name that a user gave. */
record Lookup(Inventory inventory, String query, Optional<String> namespace) {
    private static final int SHORTEST_ID = 4;

    List<CgroupIdentity> matches() {
        if (query.startsWith("/")) {
            return byPath();
        }
        List<CgroupIdentity> all =
                inventory.all().stream().filter(it -> it.isIn(namespace)).toList();
        String id = id();
        List<Predicate<CgroupIdentity>> bestFirst = List.of(
                it -> it.kind() == Kind.POD
                        && it.podKey().filter(this::namesPod).isPresent(),
                it -> it.kind() != Kind.OTHER && it.fullName().equals(query),
                it -> it.kind() == Kind.CONTAINER
                        && it.pod().isPresent()
                        && it.fullName().endsWith("/" + query)
                        && query.contains("/"),
                it -> it.kind() == Kind.UNIT && it.name().equals(query + ".service"),
                it -> it.kind() == Kind.POD
                        && it.pod().filter(pod -> pod.uid().equals(query)).isPresent(),
                it -> it.name().equals(query),
                it -> it.kind() != Kind.OTHER
                        && id.length() >= SHORTEST_ID
                        && it.containerId().orElse("").startsWith(id),
                it -> it.path().toString().equals("/" + query));
        return bestFirst.stream()
                .map(test -> all.stream().filter(test).toList())
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    /** As {@code web}, {@code default/web} or kubectl's {@code pod/web}. */
    boolean namesPod(NamespacedName key) {
        return namespace.orElse(key.namespace()).equals(key.namespace())
                && (query.equals(key.name()) || query.equals(key.toString()) || query.equals("pod/" + key.name()));
    }

    /** As {@code web/app}, or by the id that the pod's status gives any of its runs: {@code host://UID-app-0}. */
    boolean namesContainer(NamespacedName pod, String uid, String container) {
        return (query.endsWith("/" + container) && withoutLastPart().namesPod(pod))
                || id().matches(Pattern.quote(uid + "-" + container) + "-\\d+");
    }

    /** A kubelet's container that has no cgroup now, as in back-off, is explained as part of its pod. */
    List<CgroupIdentity> podsOfEndedContainer() {
        return inventory.all().stream()
                .filter(it ->
                        it.kind() == Kind.POD && it.manager() == CgroupIdentity.Manager.KUBELET && it.isIn(namespace))
                .filter(it -> it.podKey().filter(this::namesRunOf).isPresent())
                .toList();
    }

    private boolean namesRunOf(NamespacedName pod) {
        return inventory.logs().runs(pod).entrySet().stream()
                .anyMatch(runs -> (query.endsWith("/" + runs.getKey())
                                && withoutLastPart().namesPod(pod))
                        || (id().length() >= SHORTEST_ID
                                && runs.getValue().stream().anyMatch(run -> run.startsWith(id()))));
    }

    /** A pod's status gives a container's id as containerd://ID. */
    private String id() {
        return query.contains("://") ? query.substring(query.indexOf("://") + "://".length()) : query;
    }

    /** For {@code pod/container}, the pod. */
    private Lookup withoutLastPart() {
        return new Lookup(inventory, query.substring(0, Math.max(0, query.lastIndexOf('/'))), namespace);
    }

    private List<CgroupIdentity> byPath() {
        CgroupReader cgroups = inventory.cgroups();
        try {
            Path tidy = Path.of(query).normalize();
            CgroupPath path = cgroups.cgroupAt(tidy).orElseGet(() -> CgroupPath.of(tidy.toString()));
            return cgroups.exists(path) ? List.of(inventory.identify(path)) : List.of();
        } catch (IllegalArgumentException notAName) {
            return List.of();
        }
    }
}

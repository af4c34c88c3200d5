package io.cglet.agent.app.observe;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.RequestedResources;
import io.cglet.agent.inspect.SpecSource;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.oom.OomWatch;
import io.cglet.cgroupfs.CgroupPath;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Lists a kubelet's pods from their cgroups, with their specs where those can be had. For one thread. */
final class KubeletPods {
    /** {@code /kubepods}, or one level lower under a cgroupRoot such as kind's. */
    private static final int DEEPEST_ROOT = 2;

    /** The inventory calls a container by this much of its id when it finds no name. */
    private static final int SHORT_ID_LENGTH = 12;

    private final Inventory inventory;
    private Map<CgroupPath, ObservedPod> known = Map.of();
    private List<CgroupPath> groups = List.of();

    KubeletPods(Inventory inventory) {
        this.inventory = inventory;
    }

    /** {@code reported} is what the kubelet last said, by UID. */
    List<ObservedPod> list(Map<String, KubeletApi.Reported> reported) {
        inventory.refresh();
        List<CgroupPath> found = new ArrayList<>();
        Map<CgroupPath, ObservedPod> pods = new LinkedHashMap<>();
        Deque<CgroupIdentity> open = new ArrayDeque<>(roots());
        while (!open.isEmpty()) {
            CgroupIdentity next = open.remove();
            if (next.kind() == CgroupIdentity.Kind.POD) {
                String uid = next.pod().orElseThrow().uid();
                pods.put(next.path(), pod(next, Optional.ofNullable(reported.get(uid))));
            } else if (next.kind() == CgroupIdentity.Kind.PODS || next.kind() == CgroupIdentity.Kind.TIER) {
                found.add(next.path());
                open.addAll(children(next.path()));
            }
        }
        groups = List.copyOf(found);
        known = pods;
        return List.copyOf(pods.values());
    }

    /** The cgroups in which pods are made, as of the last list. Empty if no kubelet has been here. */
    List<CgroupPath> groups() {
        return groups;
    }

    private List<CgroupIdentity> roots() {
        List<CgroupPath> level = List.of(inventory.cgroups().top());
        for (int depth = 0; depth < DEEPEST_ROOT; depth++) {
            level = level.stream()
                    .flatMap(path -> inventory.cgroups().children(path).stream())
                    .toList();
            List<CgroupIdentity> roots = level.stream()
                    .map(inventory::identify)
                    .filter(it ->
                            it.kind() == CgroupIdentity.Kind.PODS && it.manager() == CgroupIdentity.Manager.KUBELET)
                    .toList();
            if (!roots.isEmpty()) {
                return roots;
            }
        }
        return List.of();
    }

    private List<CgroupIdentity> children(CgroupPath path) {
        return inventory.cgroups().children(path).stream()
                .map(inventory::identify)
                .toList();
    }

    private ObservedPod pod(CgroupIdentity identity, Optional<KubeletApi.Reported> reported) {
        CgroupIdentity.PodRef ref = identity.pod().orElseThrow();
        // A pod's files and its entry in the kubelet's list may go before its cgroup does.
        Optional<ObservedPod> before = Optional.ofNullable(known.get(ref.path()));
        Optional<Pod> spec = reported.map(KubeletApi.Reported::pod)
                .or(() -> before.flatMap(ObservedPod::spec))
                .or(() -> inventory.spec(identity).map(SpecSource::pod));
        NamespacedName key = ref.key()
                .or(() -> spec.map(Pod::key))
                .or(() -> before.map(it -> it.subject().key()))
                .orElse(new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, ref.name()));
        List<CgroupIdentity> children = children(ref.path());
        ObservedPod pod = new ObservedPod(
                new Subject("Pod", key, ref.uid(), "", false),
                ref.qos(),
                ref.path(),
                spec,
                reported.map(KubeletApi.Reported::status).orElse(MissingNode.getInstance()),
                children.stream().map(CgroupIdentity::path).toList(),
                List.of());
        return new ObservedPod(
                pod.subject(),
                pod.qos(),
                pod.cgroup(),
                spec,
                pod.status(),
                pod.children(),
                containers(pod, children, before));
    }

    /** Those of the spec, those that have a cgroup, and those that have had one. */
    private List<Watched> containers(ObservedPod pod, List<CgroupIdentity> children, Optional<ObservedPod> before) {
        Map<String, Optional<CgroupIdentity>> runs = new TreeMap<>();
        pod.spec().ifPresent(it -> it.spec().allContainers().forEach(spec -> runs.put(spec.name(), Optional.empty())));
        for (CgroupIdentity child : children) {
            // While one run gives way to the next, both have a cgroup.
            nameOf(pod, child)
                    .ifPresent(name -> runs.merge(
                            name,
                            Optional.of(child),
                            (other, own) -> other.isEmpty()
                                            || !inventory
                                                    .cgroups()
                                                    .processes(child.path())
                                                    .isEmpty()
                                    ? own
                                    : other));
        }
        Map<String, Watched> containers = new TreeMap<>();
        for (Watched last : before.map(ObservedPod::containers).orElse(List.of())) {
            if (pod.spec().isEmpty()
                    && last.subject().key().equals(pod.subject().key())) {
                containers.put(
                        last.subject().container(),
                        new Watched(
                                last.subject(),
                                last.pod(),
                                Optional.empty(),
                                last.restarts(),
                                last.requests(),
                                last.limits(),
                                last.spec(),
                                last.owner()));
            }
        }
        runs.forEach((name, run) -> containers.put(name, container(pod, name, run)));
        return List.copyOf(containers.values());
    }

    /** Empty for the sandbox, and for a cgroup of which only the id is known. */
    private static Optional<String> nameOf(ObservedPod pod, CgroupIdentity child) {
        return child.containerId()
                .flatMap(id -> statuses(pod)
                        .filter(status ->
                                status.findValuesAsText("containerID").stream().anyMatch(it -> it.endsWith("://" + id)))
                        .map(status -> status.path("name").asText())
                        .findFirst()
                        .or(() -> child.container()
                                .filter(name -> name.length() != SHORT_ID_LENGTH || !id.startsWith(name))));
    }

    private static Stream<JsonNode> statuses(ObservedPod pod) {
        return Stream.of("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
                .flatMap(list -> StreamSupport.stream(pod.status().path(list).spliterator(), false));
    }

    private Watched container(ObservedPod pod, String name, Optional<CgroupIdentity> run) {
        Optional<Container> spec = pod.spec().flatMap(it -> it.spec().container(name));
        boolean init = pod.spec().stream()
                .flatMap(it -> it.spec().initContainers().stream())
                .anyMatch(it -> it.name().equals(name));
        RequestedResources demand = spec.map(it -> new RequestedResources(
                        Amounts.of(it.resources().requests()),
                        Amounts.of(it.resources().limits())))
                .or(() -> run.map(inventory::demand)
                        .map(it -> pod.qos() == QosClass.GUARANTEED
                                ? new RequestedResources(it.limits(), it.limits())
                                : it))
                .orElse(new RequestedResources(Amounts.NONE, Amounts.NONE));
        int restarts = statuses(pod)
                .filter(status -> status.path("name").asText().equals(name))
                .mapToInt(status -> status.path("restartCount").asInt())
                .findFirst()
                .orElseGet(() -> inventory.restarts(asContainer(pod, name)).orElse(0));
        return new Watched(
                new Subject("Pod", pod.subject().key(), pod.subject().uid(), name, init),
                pod.cgroup(),
                run.map(it -> new Watched.Running(it.path(), Optional.empty())),
                restarts,
                demand.requests(),
                demand.limits(),
                pod.spec(),
                Optional.empty());
    }

    /** A container's restarts are on record between its runs too. */
    private CgroupIdentity asContainer(ObservedPod pod, String name) {
        CgroupIdentity parent = inventory.identify(pod.cgroup());
        return new CgroupIdentity(
                parent.path(),
                CgroupIdentity.Kind.CONTAINER,
                parent.manager(),
                name,
                parent.pod(),
                Optional.of(name),
                Optional.empty());
    }

    /** The container that had a cgroup which came and went between two lists, if its files still tell. */
    Optional<OomWatch.Container> formerly(CgroupPath cgroup) {
        return Optional.ofNullable(known.get(cgroup.parent()))
                .flatMap(pod ->
                        nameOf(pod, inventory.identify(cgroup)).map(name -> container(pod, name, Optional.empty())))
                .map(container -> ObservedPod.toWatch(container, cgroup));
    }
}

package io.cglet.agent.inspect;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.history.Departures;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What is to be explained. Its cgroup need not exist.
 *
 * @param departed the record of a pod that its agent no longer has
 */
public record Target(Host host, CgroupIdentity identity, Optional<Departure> departed) {

    public static Target of(Host host, CgroupIdentity identity) {
        return new Target(host, identity, Optional.empty());
    }

    /**
     * As {@link Inventory#find}, and also pods and containers that have only a record. More than one is ambiguous. A
     * pod wins over a unit of the same name, and one that is here over one that has left.
     */
    public static List<Target> find(Host real, String query, Optional<String> namespace) throws IOException {
        Host host = real.simulation().orElse(real);
        Lookup lookup = new Lookup(host.inventory(), query, namespace);
        List<Target> live = all(host, lookup.matches());
        if (!live.isEmpty()
                && (query.startsWith("/") || live.get(0).identity().pod().isPresent())) {
            return live;
        }
        List<Target> stored = host.inventory().storedPods().stream()
                .flatMap(it -> recorded(it.pod(), lookup).stream())
                .map(it -> of(host, it))
                .toList();
        if (!stored.isEmpty()) {
            return stored;
        }
        List<Target> others = host.simulated() ? all(real, real.inventory().find(query, namespace)) : live;
        if (!others.isEmpty()) {
            return others;
        }
        List<Target> ended = all(host, lookup.podsOfEndedContainer());
        return ended.isEmpty() ? departed(host, lookup) : ended;
    }

    private static List<Target> all(Host host, List<CgroupIdentity> identities) {
        return identities.stream().map(it -> of(host, it)).toList();
    }

    /** A name may have been used again and again, so the last to leave stands for it. */
    private static List<Target> departed(Host host, Lookup lookup) throws IOException {
        Map<NamespacedName, Target> latest = new TreeMap<>();
        for (Departure departure : Departures.read(host.inventory().stateDir(), damaged -> {})) {
            recorded(departure.pod(), lookup)
                    .ifPresent(it -> latest.put(departure.pod().key(), new Target(host, it, Optional.of(departure))));
        }
        return List.copyOf(latest.values());
    }

    /** The pod or its container, if the query names either. Its path is the one that a live cgroup of the pod has, if any. */
    private static Optional<CgroupIdentity> recorded(PodState pod, Lookup lookup) {
        QosClass qos = QosClass.of(pod.pod());
        Optional<String> container = pod.pod().spec().allContainers().stream()
                .map(Container::name)
                .filter(name -> lookup.namesContainer(pod.key(), pod.uid(), name))
                .findFirst();
        if (container.isEmpty()
                && !lookup.namesPod(pod.key())
                && !lookup.query().equals(pod.uid())) {
            return Optional.empty();
        }
        CgroupPath path = new CgroupLayout(Host.SIMULATED_ROOT).pod(qos, pod.uid());
        CgroupIdentity.PodRef ref = new CgroupIdentity.PodRef(Optional.of(pod.key()), pod.uid(), qos, path);
        CgroupIdentity whole = lookup.inventory().find(pod.uid(), Optional.empty()).stream()
                .findFirst()
                .orElseGet(() -> CgroupIdentity.ofPod(ref, CgroupIdentity.Manager.CGLET));
        return Optional.of(container.map(name -> containerOf(whole, pod, name)).orElse(whole));
    }

    static CgroupIdentity containerOf(CgroupIdentity pod, PodState state, String name) {
        CgroupPath path = CgroupLayout.container(pod.path(), state, name);
        return pod.child(path, CgroupIdentity.Kind.CONTAINER, name, Optional.empty());
    }
}

package io.cglet.agent.app.policies;

import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.inspect.TargetSearch;
import io.cglet.agent.managers.cgroup.TargetFinder;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.policy.targets.Target;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** The machine's units and containers, and its kubelet's pods. For one thread. */
public final class MachineTargets implements TargetFinder {
    /** The pods, and the cgroups below which more may appear unless someone else watches those. */
    public record KubeletPods(List<ObservedPod> pods, List<CgroupPath> parents) {}

    private final TargetSearch search;
    private final Function<Observing, KubeletPods> kubelet;
    private final Consumer<List<CgroupPath>> watch;

    public MachineTargets(
            TargetSearch search, Function<Observing, KubeletPods> kubelet, Consumer<List<CgroupPath>> watch) {
        this.search = search;
        this.kubelet = kubelet;
        this.watch = watch;
    }

    @Override
    public List<Target> find(Set<ResourcePolicy.TargetKind> kinds, NodeConfig config) {
        TargetSearch.Result found = search.find(kinds, config);
        KubeletPods listed = kinds.contains(ResourcePolicy.TargetKind.POD)
                ? kubelet.apply(config.observing())
                : new KubeletPods(List.of(), List.of());
        watch.accept(Stream.concat(found.parents().stream(), listed.parents().stream())
                .toList());
        return Stream.concat(
                        found.targets().stream(),
                        listed.pods().stream()
                                .map(pod -> targetOf(pod, found.refusal().apply(pod.cgroup()))))
                .toList();
    }

    private static Target targetOf(ObservedPod pod, Optional<String> refusal) {
        Map<CgroupPath, String> names = new HashMap<>();
        pod.containers()
                .forEach(container -> container
                        .running()
                        .ifPresent(run ->
                                names.put(run.cgroup(), container.subject().container())));
        List<Target.Inner> inner = pod.children().stream()
                .map(child -> new Target.Inner(child, Optional.ofNullable(names.get(child))))
                .toList();
        Subject subject = pod.subject();
        return new Target(
                ResourcePolicy.TargetKind.POD,
                subject.key().toString(),
                pod.cgroup(),
                inner,
                Optional.of(new Target.KubeletPod(subject.key(), subject.uid(), pod.spec())),
                refusal);
    }

    @Override
    public boolean isStarting(CgroupPath cgroup) {
        return search.isStarting(cgroup);
    }

    @Override
    public Optional<Duration> oldestStart(CgroupPath cgroup) {
        return search.oldestStart(cgroup);
    }
}

package io.cglet.agent.app.observe;

import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.oom.OomWatch;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** A kubelet's pods, from its cgroups and its API together. For one thread. */
public final class KubeletPodList {
    private final Inventory inventory;
    private final KubeletPods kubeletPods;
    private final KubeletSpecs specs;
    private Optional<Observing.Kubelet> found = Optional.empty();
    private List<CgroupPath> cgroups = List.of();

    /** {@code onAnswer} runs in the background when the kubelet has told of a change, which the next list shows. */
    public KubeletPodList(Inventory inventory, EventLog events, Clock clock, Executor background, Runnable onAnswer) {
        this.inventory = inventory;
        kubeletPods = new KubeletPods(inventory);
        specs = new KubeletSpecs(events, clock, background, onAnswer);
    }

    /** Asks the kubelet again in a sweep, and if there is a sign that its last answer is out of date. */
    public List<ObservedPod> list(Observing settings, boolean sweeps) {
        List<ObservedPod> pods = kubeletPods.list(specs.latest());
        if (sweeps && settings.kubelet().isEmpty()) {
            found = inventory.kubeletConfig().map(KubeletSpecs::readOnlyPortOf).orElse(found);
        }
        List<CgroupPath> before = cgroups;
        cgroups = pods.stream()
                .flatMap(pod -> Stream.concat(Stream.of(pod.cgroup()), pod.children().stream()))
                .toList();
        if (sweeps
                || !cgroups.equals(before)
                || pods.stream().anyMatch(pod -> pod.spec().isEmpty())) {
            specs.ask(settings.kubelet().or(() -> found));
        }
        return pods;
    }

    /** The cgroups below which one of these pods' successors or containers would appear. */
    public List<CgroupPath> parents(List<ObservedPod> pods) {
        return Stream.concat(kubeletPods.groups().stream(), pods.stream().map(ObservedPod::cgroup))
                .toList();
    }

    Optional<OomWatch.Container> formerly(CgroupPath cgroup) {
        return kubeletPods.formerly(cgroup);
    }
}

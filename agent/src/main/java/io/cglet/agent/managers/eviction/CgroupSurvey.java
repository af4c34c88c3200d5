package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.eviction.UsageSample;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Occupancy;
import io.cglet.cgroupfs.time.Moment;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads memory or pids from cgroups.
 *
 * @param withCache whether page cache in use counts as memory, as it does for a stall
 */
record CgroupSurvey(EvictionContext context, EvictionSignal signal, boolean withCache) implements UsageSurvey {
    private static final int MOST_NAMED = 3;

    @Override
    public CompletableFuture<UsageSample> sample(Margin margin) {
        Moment now = context.deps().now();
        List<PodUse> pods = context.store().all().stream()
                .filter(entry -> !entry.runs().isEmpty())
                .map(this::use)
                .toList();
        return CompletableFuture.completedFuture(new UsageSample(margin.level(), pods, now, now));
    }

    private PodUse use(PodEntry entry) {
        CgroupReader cgroups = context.sensors().pods();
        if (signal == EvictionSignal.PIDS) {
            return EvictionManager.useOf(entry, 0, amount(cgroups, entry.cgroup()), 0);
        }
        Optional<Occupancy> memory = cgroups.occupancy(entry.cgroup());
        long held = memory.map(this::bytes).orElse(0L);
        long staying = memory.filter(any -> leavesSharedMemory(entry.pod()))
                .map(it -> Math.min(held, it.unmappedShmem().value()))
                .orElse(0L);
        return EvictionManager.useOf(entry, entry.plan().requests().memoryBytes(), held - staying, staying);
    }

    /** A sandbox's tmpfs and an emptyDir go with the pod, and the machine's tmpfs does not. */
    private boolean leavesSharedMemory(Pod pod) {
        return context.deps().runtimes().isHostPod(pod)
                && pod.mountedVolumes().stream().noneMatch(it -> it.kind().equals(Volume.EMPTY_DIR) && !it.isOnDisk());
    }

    private long bytes(Occupancy memory) {
        return Math.max(memory.held().value(), withCache ? memory.workingSet().value() : 0);
    }

    private long amount(CgroupReader cgroups, CgroupPath path) {
        return signal == EvictionSignal.PIDS
                ? cgroups.tasks(path).orElse(0)
                : cgroups.occupancy(path).map(this::bytes).orElse(0L);
    }

    @Override
    public CompletableFuture<String> holders(UsageSample sample) {
        long ofPods = sample.total(PodUse::held);
        long used = sample.level().used();
        String largest = sample.pods().stream()
                .max(Comparator.comparingLong(PodUse::held))
                .map(it -> " (the largest, " + it.pod() + ", " + show(it.held()) + ")")
                .orElse("");
        String pods = "Pods hold " + show(ofPods) + " of the " + show(used) + " in use" + largest + ".";
        return Futures.submit(context.deps().slow(), () -> pods + outside(used - ofPods));
    }

    private String outside(long total) {
        List<Map.Entry<CgroupPath, Long>> units = context.sensors().whole().stream()
                .filter(any -> signal != EvictionSignal.ALLOCATABLE_MEMORY)
                .flatMap(cgroups -> unitsBelow(cgroups, cgroups.top()).map(it -> Map.entry(it, amount(cgroups, it))))
                .filter(it -> it.getValue() > 0)
                .sorted(Map.Entry.<CgroupPath, Long>comparingByValue().reversed())
                .toList();
        String named = units.stream()
                .limit(MOST_NAMED)
                .map(it -> it.getKey() + " (" + show(it.getValue()) + ")")
                .collect(Collectors.joining(", "));
        long rest = total - units.stream().mapToLong(Map.Entry::getValue).sum();
        String kinds = signal == EvictionSignal.PIDS
                ? "kernel threads and processes in the root cgroup"
                : "the kernel, huge pages and tmpfs files of processes that have ended";
        return (named.isEmpty() ? "" : " The largest cgroups outside the pods are " + named + ".")
                + (rest > Math.max(0, total / 4)
                        ? " The other " + show(rest) + " is in no service or scope; it covers " + kinds + "."
                        : "");
    }

    /** Services, scopes and the like, in place of the slices that only group them. */
    private Stream<CgroupPath> unitsBelow(CgroupReader cgroups, CgroupPath parent) {
        CgroupPath podsRoot = context.deps().subtree().root();
        return cgroups.children(parent).stream()
                .filter(child -> !child.equals(podsRoot))
                .flatMap(child -> podsRoot.startsWith(child) || child.toString().endsWith(".slice")
                        ? unitsBelow(cgroups, child)
                        : Stream.of(child));
    }

    private String show(long amount) {
        return Ranking.amount(signal.resource(), amount);
    }
}

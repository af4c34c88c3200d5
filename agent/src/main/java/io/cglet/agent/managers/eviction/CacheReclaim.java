package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.Futures;
import io.cglet.agent.model.config.Eviction;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Answers a shortage that is only page cache by dropping cache, where the kubelet would evict its owner. */
final class CacheReclaim {
    /** A pod that needs its cache reads it in again, so asking more often would only slow it. */
    private static final Duration INTERVAL = Duration.ofSeconds(10);

    private final EvictionContext context;
    private Moment nextAt;

    CacheReclaim(EvictionContext context) {
        this.context = context;
        this.nextAt = context.deps().now();
    }

    /** The level to judge by, in which cache counts as free. */
    SignalObservation level(MemoryUse use, Eviction.Rule rule, Moment now) {
        long threshold = rule.below().of(use.capacityBytes());
        long lacking = threshold - use.levelWithCache().available();
        if (lacking > 0 && use.level().available() >= threshold && !now.isBefore(nextAt)) {
            nextAt = now.plus(INTERVAL);
            List<CgroupPath> pods = context.store().all().stream()
                    .filter(entry -> entry.state().hasInstances())
                    .map(entry -> entry.cgroup())
                    .toList();
            long wanted = lacking + rule.minimumReclaim().of(use.capacityBytes());
            Dependencies deps = context.deps();
            deps.onLoop(
                    Futures.submit(deps.slow(), () -> reclaim(pods, wanted)),
                    done -> {},
                    failure -> deps.failure("Cannot reclaim: ", failure));
        }
        return use.level();
    }

    /** From the pod that has the most. */
    private boolean reclaim(List<CgroupPath> pods, long bytes) throws KernelException {
        CgroupReader cgroups = context.sensors().pods();
        Optional<Map.Entry<CgroupPath, MemoryUse>> richest = pods.stream()
                .flatMap(pod -> MemoryUse.of(cgroups, pod, 0).map(use -> Map.entry(pod, use)).stream())
                .max(Comparator.comparingLong(it -> it.getValue().activeCacheBytes()))
                .filter(it -> it.getValue().activeCacheBytes() > 0);
        if (richest.isEmpty()) {
            return false;
        }
        MemoryUse use = richest.get().getValue();
        // Never all of it: its programs are in there too.
        long aim = use.workingSetBytes() - Math.min(bytes, use.activeCacheBytes() * 3 / 4);
        return context.deps().cgroups().reclaimTo(richest.get().getKey(), new Bytes(aim));
    }
}

package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodIndex;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Holds pods to their limits of ephemeral storage, which it measures off the loop. */
final class StorageLimits {
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private record Use(PodStorage runtime, Map<String, DiskUse> emptyDirs) {
        long keptBytes() {
            return runtime.outsideLayers()
                    .plus(DiskUse.sum(runtime.layers().values()))
                    .plus(DiskUse.sum(emptyDirs.values()))
                    .bytes();
        }
    }

    private final Dependencies deps;
    private final PodStore store;
    private final EvictionContext context;
    private final PodIndex<PodEntry> limited;
    private boolean surveying;
    private Moment nextLimitCheck;

    StorageLimits(EvictionContext context) {
        this.context = context;
        this.deps = context.deps();
        this.store = context.store();
        this.limited = store.select(entry -> hasLimits(entry.pod().spec()));
        this.nextLimitCheck = deps.now();
    }

    /** Returns when to be called again. */
    Optional<Moment> checkLimits(Moment now) {
        if (!now.isBefore(nextLimitCheck)) {
            nextLimitCheck = now.plus(INTERVAL);
            List<PodEntry> watched = limited.values().stream()
                    .filter(entry ->
                            entry.isEvictable() && entry.state().termination().isEmpty())
                    .toList();
            if (!surveying && !watched.isEmpty() && store.config().eviction().limitsStorage()) {
                measure(watched);
            }
        }
        return Optional.of(nextLimitCheck).filter(at -> !limited.isEmpty());
    }

    private static boolean hasLimits(PodSpec spec) {
        return spec.containerLimits().containsKey(ResourceRequirements.STORAGE)
                || spec.volumes().stream()
                        .anyMatch(volume ->
                                volume.isOnDisk() && volume.sizeLimit().isPresent());
    }

    private void enforceLimits(PodEntry entry, Use use) {
        if (!store.contains(entry) || PodPhases.isWindingDown(entry.state())) {
            return;
        }
        excess(entry.pod().spec(), use).ifPresent(excess -> {
            deps.measurements().count(Measure.EVICTIONS, excess.signal());
            context.disruptions().evict(entry, Optional.empty(), excess.message(), Optional.empty(), deps.now());
        });
    }

    /** The signal is the kubelet's name for this kind of limit in its metrics. */
    private record Excess(String signal, String message) {}

    /** In the kubelet's order and words. */
    private static Optional<Excess> excess(PodSpec spec, Use use) {
        for (Volume volume : spec.volumes()) {
            long used =
                    use.emptyDirs().getOrDefault(volume.name(), DiskUse.NONE).bytes();
            if (volume.sizeLimit().filter(limit -> used > limit.value()).isPresent()) {
                return Optional.of(new Excess(
                        "emptydirfs.limit",
                        "Usage of EmptyDir volume \"" + volume.name() + "\" exceeds the limit \""
                                + volume.sizeLimit().get() + "\"."));
            }
        }
        Quantity total = spec.containerLimits().getOrDefault(ResourceRequirements.STORAGE, Quantity.ZERO);
        String took = " Its files took " + Ranking.amount(ResourceRequirements.STORAGE, use.keptBytes())
                + ", and are removed.";
        if (total.signum() > 0 && use.keptBytes() > total.value()) {
            return Optional.of(new Excess(
                    "ephemeralpodfs.limit",
                    "Pod ephemeral local storage usage exceeds the total limit of containers " + total + "." + took));
        }
        for (Container container : spec.allContainers()) {
            Quantity limit = container.resources().limit(ResourceRequirements.STORAGE);
            long kept = use.runtime().bytesOf(container.name());
            if (limit.signum() > 0 && kept > limit.value()) {
                return Optional.of(new Excess(
                        "ephemeralcontainerfs.limit",
                        "Container " + container.name() + " exceeded its local ephemeral storage limit \"" + limit
                                + "\"."));
            }
        }
        return Optional.empty();
    }

    private void measure(List<PodEntry> pods) {
        surveying = true;
        Map<PodEntry, PodState> states = new LinkedHashMap<>();
        pods.forEach(entry -> states.put(entry, entry.state()));
        deps.onLoop(
                Futures.submit(deps.slow(), () -> uses(states)),
                uses -> {
                    surveying = false;
                    uses.forEach(this::enforceLimits);
                },
                failure -> {
                    surveying = false;
                    deps.failure("Cannot measure what pods have on the disk: ", failure);
                });
    }

    private Map<PodEntry, Use> uses(Map<PodEntry, PodState> states) throws IOException {
        Map<PodEntry, Use> uses = new LinkedHashMap<>();
        for (Map.Entry<PodEntry, PodState> entry : states.entrySet()) {
            PodState pod = entry.getValue();
            PodStorage storage = deps.runtimes().of(pod.pod()).storage(pod.uid());
            uses.put(entry.getKey(), new Use(storage, context.emptyDirs().apply(pod.uid())));
        }
        return uses;
    }
}

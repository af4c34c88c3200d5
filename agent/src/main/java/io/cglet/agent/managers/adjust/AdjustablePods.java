package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.pods.CgroupLayer;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodIndex;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.systemd.Slices;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** cglet's own pods. Their adjustments are a layer that the cgroup manager keeps true like any other. */
public final class AdjustablePods extends Adjustables implements CgroupLayer {
    private final Dependencies deps;
    private final PodStore store;
    private final Cgroups cgroups;
    private final PodIndex<Adjustable> asking;
    private final PodIndex<List<Failsafe.Undo>> undos;
    private boolean undosChanged;

    public AdjustablePods(Dependencies deps, PodStore store) {
        this.deps = deps;
        this.store = store;
        this.cgroups = deps.cgroups();
        asking = store.index(
                entry -> Optional.of(of(entry))
                        .filter(it -> !it.asked().equals(AdjustmentAnnotations.NONE)
                                && entry.holdsResources()
                                && entry.plan().refusals().isEmpty()),
                (any, sign) -> {});
        undos = store.index(
                entry -> entry.state().adjustments().isEmpty() ? Optional.empty() : Optional.of(undosOf(entry)),
                (some, sign) -> undosChanged |= !some.isEmpty());
    }

    private Adjustable of(PodEntry entry) {
        return new AdjustablePod(entry, store, cgroups);
    }

    /** Has the manager look at each container before it starts. */
    public ResourceManager preparedBy(AdjustmentManager manager) {
        return new ResourceManager() {
            @Override
            public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
                return manager.prepare(of(entry), container)
                        .map(lack -> CompletableFuture.<Void>failedFuture(
                                new NotReady("CannotEnforce", "CannotEnforce", lack, Duration.ofHours(1))))
                        .orElseGet(() -> CompletableFuture.completedFuture(null));
            }
        };
    }

    @Override
    public PodPlan apply(PodEntry entry, PodPlan below) {
        return entry.state().adjustments().isEmpty()
                ? below
                : Adjustment.applyAll(entry.state().adjustments(), below);
    }

    @Override
    List<Adjustable> asking() {
        return asking.isEmpty() ? List.of() : List.copyOf(asking.values());
    }

    @Override
    Stream<Adjustable> all() {
        return store.all().stream().map(this::of);
    }

    @Override
    Optional<CgroupPath> commonCgroup() {
        return Optional.of(deps.subtree().root());
    }

    @Override
    long takenMemoryBytes() {
        return store.totals().node().takenMemoryBytes();
    }

    @Override
    List<Failsafe.Undo> undos() {
        return undos.values().stream().flatMap(List::stream).toList();
    }

    @Override
    boolean takeUndosChanged() {
        undos.refresh();
        boolean changed = undosChanged;
        undosChanged = false;
        return changed;
    }

    /** The pods' syncs write them, and come later in the same pass. */
    @Override
    void commit() {}

    private static List<Failsafe.Undo> undosOf(PodEntry entry) {
        PodPlan throttled = entry.state().layered(entry.plan());
        PodPlan safe = entry.state().withoutThrottles().layered(entry.plan());
        List<Failsafe.Undo> all = new ArrayList<>(List.of(new Failsafe.Undo(
                entry.cgroup(), throttled.cgroup().settings(), safe.cgroup().settings())));
        for (ContainerPlan container : throttled.containers()) {
            CgroupPath leaf = entry.cgroupOf(container.name());
            // Under systemd, crun repeats the limits one level down.
            for (CgroupPath path : Slices.isScope(leaf) ? List.of(leaf, leaf.child("container")) : List.of(leaf)) {
                all.add(new Failsafe.Undo(
                        path,
                        container.cgroup().settings(),
                        safe.container(container.name()).orElseThrow().cgroup().settings()));
            }
        }
        all.removeIf(undo -> undo.throttled().equals(undo.safe()));
        return all;
    }
}

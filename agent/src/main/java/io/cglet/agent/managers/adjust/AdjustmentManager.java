package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.pods.CgroupLayer;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodIndex;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Adjusts the values of the pods that ask for it. Each adjustment is in its pod's state, and so is a layer that the cgroup
 * manager keeps true like any other. Nothing is loaded, read or started before a pod asks.
 */
public final class AdjustmentManager implements NodeMonitor, ResourceManager, CgroupLayer {
    private static final Duration IDLE = Duration.ofHours(1);
    private static final Duration RETRY = Duration.ofSeconds(10);

    private final Dependencies deps;
    private final PodStore store;
    private final Failsafe failsafe;
    private final Adjustments adjustments;
    private final PodIndex<Map.Entry<PodEntry, AdjustmentAnnotations>> asking;
    private final PodIndex<List<Failsafe.Undo>> undos;
    private final Map<String, Optional<String>> lacks = new HashMap<>();
    private List<Adjuster> adjusters = List.of();
    private boolean armDue;
    private Optional<Moment> throttleAgainAt = Optional.empty();

    public AdjustmentManager(Dependencies deps, PodStore store, Meter meter, Failsafe failsafe) {
        this.deps = deps;
        this.store = store;
        this.failsafe = failsafe;
        this.adjustments = new Adjustments(deps, store, meter);
        asking = store.index(
                entry -> Optional.of(AdjustmentAnnotations.of(entry.pod()))
                        .filter(asked -> !asked.equals(AdjustmentAnnotations.NONE)
                                && entry.holdsResources()
                                && entry.plan().refusals().isEmpty()
                                && isSupported(entry, asked))
                        .map(asked -> Map.entry(entry, asked)),
                (any, sign) -> {});
        undos = store.index(
                entry -> entry.state().adjustments().isEmpty() ? Optional.empty() : Optional.of(undosOf(entry)),
                (some, sign) -> armDue |= !some.isEmpty());
    }

    private boolean isSupported(PodEntry entry, AdjustmentAnnotations asked) {
        Optional<String> lack = lackOfKernel(asked);
        lack.ifPresent(why -> adjustments.refuse(entry, Adjustment.class, "", why));
        return lack.isEmpty();
    }

    /** What a plan cannot know. The kernel is asked once for each kind of request. */
    private Optional<String> lackOfKernel(AdjustmentAnnotations asked) {
        return lacks.computeIfAbsent(
                asked.reclaim()
                        ? AdjustmentAnnotations.RECLAIM
                        : asked.protect().isEmpty() ? "" : AdjustmentAnnotations.PROTECT,
                key -> {
                    if (!key.isEmpty() && !adjustments.meter.reportsStalls()) {
                        return Optional.of(key + ": this kernel reports no stalls; boot it with psi=1");
                    }
                    boolean cannot = asked.reclaim()
                            && !Io.get(() ->
                                    deps.cgroups().reclaimCold(deps.subtree().root(), Bytes.ZERO));
                    return Optional.of(key + ": it needs Linux 5.19 or later").filter(any -> cannot);
                });
    }

    @Override
    public PodPlan apply(PodEntry entry, PodPlan below) {
        return entry.state().adjustments().isEmpty()
                ? below
                : Adjustment.applyAll(entry.state().adjustments(), below);
    }

    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
        AdjustmentAnnotations asked = AdjustmentAnnotations.of(entry.pod());
        Optional<String> lack = lackOfKernel(asked);
        if (lack.isPresent()) {
            return CompletableFuture.failedFuture(new NotReady("CannotEnforce", "CannotEnforce", lack.get(), IDLE));
        }
        asked.startupCpu().ifPresent(startup -> new StartupBoost(adjustments).begin(entry, container, startup));
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public Moment sync(Moment now) {
        if (adjusters.isEmpty() && asking.isEmpty()) {
            return now.plus(IDLE);
        }
        if (adjusters.isEmpty()) {
            reconfigure();
            adjusters = List.of(
                    new StartupBoost(adjustments),
                    new MemoryGrowth(adjustments),
                    new Autosizer(adjustments),
                    new Protection(adjustments),
                    new ColdMemory(adjustments));
        }
        throttleAgainAt = throttleAgainAt.filter(now::isBefore);
        adjustments.noThrottles = adjustments.noThrottles.filter(any -> throttleAgainAt.isPresent());
        adjustments.forgetGone();
        Map<PodEntry, AdjustmentAnnotations> pods = new LinkedHashMap<>();
        asking.values().forEach(it -> pods.put(it.getKey(), it.getValue()));
        Moment next = now.plus(IDLE);
        for (Adjuster adjuster : adjusters) {
            try {
                next = Moment.earlier(next, adjuster.sync(pods, now).orElse(next));
            } catch (RuntimeException e) {
                deps.failure("Cannot adjust: ", e);
                next = Moment.earlier(next, now.plus(RETRY));
            }
        }
        arm(now);
        return Moment.earlier(next, throttleAgainAt.orElse(next));
    }

    /** Before the pods' syncs, which write the throttles. */
    private void arm(Moment now) {
        undos.refresh();
        if (!armDue) {
            return;
        }
        armDue = false;
        try {
            failsafe.arm(
                    undos.values().stream().flatMap(List::stream).toList(),
                    () -> deps.loop().execute(() -> armDue = true));
        } catch (IOException e) {
            adjustments.noThrottles = Optional.of("Nothing could undo that if the agent died: " + Failures.describe(e));
            throttleAgainAt = Optional.of(now.plus(RETRY));
            store.all().forEach(entry -> store.update(entry, PodState::withoutThrottles));
        }
    }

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

    @Override
    public void reconfigure() {
        if (adjustments.onlyReports()) {
            store.all().forEach(entry -> store.update(entry, state -> state.withAdjustments(List.of())));
        }
    }
}

package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.pods.CgroupLayer;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodCgroups;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.status.Consumption;
import io.cglet.agent.report.status.PodConditions;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Holds one pod's cgroups to its plan. */
public final class ManagedPodCgroups implements PodCgroups {
    /** A process leaves the list of members a moment before its cgroup can be removed. */
    private static final Duration BUSY_WHILE_EXITING = Duration.ofSeconds(1);

    private final LayeredCgroupManager.Shared shared;
    private final Dependencies deps;
    private final PodStore store;
    private final PodEntry entry;
    private final ManagedCgroups managed;
    private final OomCounter oom;
    private final UsageMeter meter = new UsageMeter();
    private Optional<Moment> updateRetryAt = Optional.empty();
    private Optional<Moment> busySince = Optional.empty();
    private List<Adjustment> adjustmentsInForce = List.of();
    private boolean wasPaused;

    ManagedPodCgroups(LayeredCgroupManager.Shared shared, PodEntry entry) {
        this.shared = shared;
        this.deps = shared.deps();
        this.store = shared.store();
        this.entry = entry;
        this.managed = new ManagedCgroups(ManagedCgroups.Context.of(deps, store.mailboxOf(entry)), Optional.empty());
        this.oom = new OomCounter(deps.cgroups(), store, shared.kills(), entry);
    }

    @Override
    public PodPlan plan() {
        PodPlan plan = entry.plan();
        for (CgroupLayer layer : shared.layers()) {
            plan = layer.apply(entry, plan);
        }
        return plan;
    }

    /** The pod's cgroup, and those of its running containers and of the one about to start. */
    private Map<CgroupPath, PlannedCgroup> planned(Optional<String> starting) {
        Map<CgroupPath, PlannedCgroup> planned = new LinkedHashMap<>();
        PodPlan plan = plan();
        planned.put(entry.cgroup(), plan.cgroup());
        for (ContainerPlan container : plan.containers()) {
            if (starting.equals(Optional.of(container.name()))
                    || entry.instance(container.name()).isPresent()) {
                Run run = entry.runs().get(container.name());
                PlannedCgroup cgroup = run != null && run.hasQuadraticWeight()
                        ? container.cgroup().withQuadraticWeight()
                        : container.cgroup();
                leaves(container.name()).forEach(leaf -> planned.put(leaf, cgroup));
            }
        }
        return planned;
    }

    /** A cgroup that a runtime has removed is not made again. Under systemd, crun repeats the limits one level down. */
    private List<CgroupPath> leaves(String container) {
        CgroupPath leaf = entry.cgroupOf(container);
        if (!deps.runtimeOf(entry).traits().namesCgroups()) {
            return List.of(leaf);
        }
        return (Slices.isScope(leaf) ? Stream.of(leaf, leaf.child("container")) : Stream.of(leaf))
                .filter(deps.cgroups()::exists)
                .toList();
    }

    @Override
    public Optional<String> prepare(Optional<String> container, Moment now) {
        return entry.plan().refusals().stream()
                .map(PodPlan.Refusal::toString)
                .findFirst()
                .or(() -> shared.qos().trouble(entry.plan().qosClass()))
                .or(() -> {
                    converge(container, now);
                    return managed.failureOf(entry.cgroup())
                            .or(() -> container.map(entry::cgroupOf).flatMap(managed::failureOf));
                });
    }

    @Override
    public Optional<String> applyCpusets(Moment now) {
        if (!entry.state().hasInstances()) {
            return Optional.empty();
        }
        converge(Optional.empty(), now);
        return managed.cpusetTrouble();
    }

    @Override
    public void starting(String container) {
        oom.starting(container);
    }

    @Override
    public void create(String container) throws IOException {
        deps.cgroups().create(entry.cgroupOf(container));
        managed.runtimeCgroups().add(entry.cgroupOf(container), container, true);
        oom.named(container);
    }

    @Override
    public void running(Run run, boolean adopted, Moment now) {
        String name = run.id().container();
        if (run.ids().isPresent()) {
            managed.runtimeCgroups().add(entry.cgroupOf(name), name, false);
            if (!adopted) {
                managed.takeOver(entry.cgroupOf(name), now);
            }
        }
        if (adopted) {
            oom.adopted(name);
        }
        recountKills(); // the notice of a kill that came before the runtime's answer found no run to count it for
    }

    @Override
    public void exited(String container, Run.End end, Moment now) throws IOException {
        // The kernel's notice of an OOM kill may still be on its way, but its count is already up.
        countLimitHits(now);
        if (entry.state().container(container).latestIds().isPresent()) {
            oom.countLast(container, end, now);
        }
    }

    @Override
    public void adopt(Moment now) {
        oom.recordLastKills();
        if (entry.state().hasInstances() && !PodConditions.isResizing(entry.state())) {
            managed.assume(planned(Optional.empty()), now);
        }
    }

    @Override
    public void sync(Moment now) throws IOException {
        boolean paused = entry.state().isPaused(now);
        if (wasPaused && !paused) {
            managed.checkBy(now);
        }
        wasPaused = paused;
        if (!managed.keeps(entry.cgroup()) && !entry.state().hasInstances() && !entry.hasSandbox()) {
            forget();
            return;
        }
        boolean checked = converge(Optional.empty(), now);
        if (managed.takeCountersRose() || checked) {
            countLimitHits(now);
        }
        if (checked && !paused) {
            new StrayProcesses(deps, entry).moveBack();
            entry.runs().forEach((name, run) -> {
                if (entry.instance(name).flatMap(Instance::stop).isEmpty()) {
                    updateRuntime(entry.cgroupOf(name), run, now);
                }
            });
        }
    }

    /** Says whether the kernel's values were checked. */
    private boolean converge(Optional<String> starting, Moment now) {
        long start = System.nanoTime();
        boolean isNew = !managed.keeps(entry.cgroup()) && !entry.state().hasInstances();
        Optional<ManagedCgroups.Result> result =
                managed.keep(planned(starting), entry.subject(), entry.state().isPaused(now), now);
        result.ifPresent(it -> it.reportFailures(deps.events(), entry.subject()));
        boolean resized = noteActualResources();
        List<String> written = result.map(ManagedCgroups.Result::intended).orElse(List.of());
        if (isNew || !written.isEmpty()) {
            deps.measurements().observeSince(Measure.CGROUP_OPERATION, start, isNew ? "create" : "update");
        }
        // An adjustment has its own event.
        boolean adjusted = !resized && !entry.state().adjustments().equals(adjustmentsInForce);
        if (result.isPresent() && managed.isSettled()) {
            adjustmentsInForce = entry.state().adjustments();
        }
        if (!written.isEmpty() && entry.state().hasInstances() && !adjusted) {
            entry.normal("Resized", "Changed " + String.join(", ", written));
        } else if (resized) {
            entry.normal("Resized", "Changed requests; no cgroup value depends on them");
        }
        return result.isPresent();
    }

    /** Says whether any container's resize has just been completed. */
    private boolean noteActualResources() {
        boolean completed = false;
        for (Container spec : entry.pod().spec().allContainers()) {
            Optional<ResourceRequirements> actual = entry.instance(spec.name()).map(Instance::actual);
            CgroupPath path = entry.cgroupOf(spec.name());
            if (actual.isEmpty() || actual.get().equals(spec.resources()) || managed.isDeferred(path)) {
                continue;
            }
            if (managed.trouble(path).isEmpty()) {
                store.updateInstance(entry, spec.name(), it -> it.withActual(spec.resources()));
                completed = true;
            } else if (managed.isHeldBack(path)) {
                store.updateInstance(
                        entry, spec.name(), it -> it.withActual(withMemoryLimitOf(it.actual(), spec.resources())));
            }
        }
        return completed;
    }

    private static ResourceRequirements withMemoryLimitOf(ResourceRequirements old, ResourceRequirements next) {
        Map<String, Quantity> limits = new TreeMap<>(next.limits());
        limits.compute(
                ResourceRequirements.MEMORY, (name, ignored) -> old.limits().get(name));
        return new ResourceRequirements(next.requests(), limits);
    }

    /** Sends a run's runtime the values that its cgroup holds, if it has others. */
    private void updateRuntime(CgroupPath leaf, Run run, Moment now) {
        RuntimeCgroups leaves = managed.runtimeCgroups();
        Optional<CgroupSettings> held = managed.held(leaf).filter(run::needsUpdate);
        if (held.isEmpty() || leaves.phase(leaf) != RuntimeCgroups.Phase.KEPT) {
            return;
        }
        if (updateRetryAt.filter(now::isBefore).isPresent()) {
            managed.checkBy(updateRetryAt.get());
            return;
        }
        leaves.beginUpdate(leaf, held.get().memoryMax());
        Runnable end = () -> {
            if (leaves.phase(leaf) == RuntimeCgroups.Phase.UPDATING) {
                managed.takeOver(leaf, deps.now());
            }
        };
        // systemd must not write cglet's weight after the runtime's, before that has been read.
        store.whenSettled(
                entry,
                () -> store.whenDone(entry, run.update(held.get()), done -> end.run(), failure -> {
                    updateRetryAt = Optional.of(deps.now().plus(ManagedCgroups.POLL));
                    end.run();
                }));
    }

    private void countLimitHits(Moment now) throws IOException {
        for (String name : entry.runs().keySet()) {
            oom.count(name, 0, now);
        }
        shared.pidsHits().report(entry, meter, now);
    }

    @Override
    public void poll(Moment now) {
        if (!deps.cgroups().version().signalsEveryOomKill()) {
            recountKills();
        }
        if (new StrayProcesses(deps, entry).mayExist()) {
            managed.checkBy(now);
            store.wake(entry);
        }
    }

    @Override
    public void recountKills() {
        managed.signal(CgroupSignal.COUNTERS_ROSE);
    }

    @Override
    public Optional<Moment> nextSync() {
        return managed.nextCheck();
    }

    @Override
    public boolean exists() {
        return managed.keeps(entry.cgroup()) || deps.cgroups().exists(entry.cgroup());
    }

    @Override
    public boolean remove(CgroupPath path) throws IOException {
        long start = System.nanoTime();
        if (!deps.cgroups().kill(path)) {
            return false;
        }
        meter.sample(shared.usage(), path);
        managed.release(path);
        Moment now = deps.now();
        Moment since = busySince.orElse(now);
        busySince = Optional.of(since);
        if (now.isBefore(since.plus(BUSY_WHILE_EXITING))) {
            if (!deps.cgroups().removeIfVacated(path)) {
                return false;
            }
        } else {
            deps.cgroups().remove(path);
        }
        busySince = Optional.empty();
        if (path.equals(entry.cgroup())) {
            deps.measurements().observeSince(Measure.CGROUP_OPERATION, start, "destroy");
        }
        return true;
    }

    @Override
    public void forget() {
        managed.releaseAll();
    }

    @Override
    public Optional<StatusReason> trouble() {
        return managed.worstTrouble();
    }

    @Override
    public long driftRepairs() {
        return managed.driftRepairs();
    }

    @Override
    public Optional<Consumption> measure(Duration activeFor) {
        meter.sample(shared.usage(), entry.cgroup());
        entry.runs().keySet().forEach(name -> meter.sample(shared.usage(), entry.cgroupOf(name)));
        return meter.consumption(entry.cgroup(), activeFor, oom.total());
    }
}

package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.workload.Observation;
import io.cglet.agent.policy.workload.WorkloadPlan;
import io.cglet.agent.policy.workload.WorkloadState;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs the controllers of the local workloads: each when its manifest or one of its pods has changed, or its time has come. */
final class Controllers {
    /** How many finished pods a Job keeps, unless the node has so many pods that its heap needs sparing. */
    private static final int FINISHED_TO_KEEP = 50;

    private static final int MANY_PODS = 1000;

    /** {@code synced} tells whether this agent has seen for itself that the pod is as its state says. */
    private record Owned(Workload.Id owner, PodEntry entry, PodState state, boolean synced) {}

    private final Dependencies deps;
    private final PodStore store;
    private final SandboxSteps sandboxes;
    private final WorkloadWriter writer;
    private final PodIndex<Owned> index;
    private final Map<Workload.Id, Set<PodEntry>> podsByOwner = new HashMap<>();
    private final Set<Workload.Id> due = new LinkedHashSet<>();
    private final Map<Workload.Id, Moment> wakeUps = new HashMap<>();

    /** The states of workloads that no source names now, for as long as one that cannot be read may. */
    private final Map<Workload.Id, WorkloadState> unclaimed = new HashMap<>();

    private Map<Workload.Id, WorkloadEntry> workloads = Map.of();
    private Map<NamespacedName, Workload.Id> reservedNames = Map.of();
    private boolean forgetsPods = true;

    Controllers(Dependencies deps, PodStore store, SandboxSteps sandboxes) throws IOException {
        this.deps = deps;
        this.store = store;
        this.sandboxes = sandboxes;
        writer = new WorkloadWriter(deps);
        deps.workloads().load().forEach(state -> unclaimed.put(state.id(), state));
        index = store.index(
                entry -> Optional.of(entry.state())
                        .filter(pod -> pod.source() == SourceKind.LOCAL)
                        .map(pod -> new Owned(pod.desired().latest().workload(), entry, pod, entry.synced)),
                this::note);
    }

    private void note(Owned pod, int sign) {
        Set<PodEntry> pods = podsByOwner.computeIfAbsent(pod.owner(), owner -> new LinkedHashSet<>());
        if (sign > 0) {
            pods.add(pod.entry());
        } else if (pods.remove(pod.entry()) && pods.isEmpty()) {
            podsByOwner.remove(pod.owner());
        }
        due.add(pod.owner());
    }

    /** Takes a new snapshot, and syncs the workloads that it changes or, with {@code all}, every one. */
    void take(SourceState source, boolean all, Moment now) {
        Map<Workload.Id, WorkloadEntry> next = new LinkedHashMap<>();
        Map<NamespacedName, Workload.Id> names = new HashMap<>();
        Set<Workload.Id> contested = new HashSet<>();
        for (Workload workload : source.snapshot().workloads()) {
            workload.podKeys().forEach(key -> names.putIfAbsent(key, workload.id()));
            if (next.containsKey(workload.id())) {
                contested.add(workload.id());
            } else {
                next.put(
                        workload.id(),
                        workloads.containsKey(workload.id())
                                ? Objects.requireNonNull(workloads.get(workload.id()))
                                : open(workload, now));
            }
        }
        workloads.forEach((id, gone) -> {
            if (!next.containsKey(id)) {
                release(gone, Set.of(), source.pods());
                gone.dropCheck();
                wakeUps.remove(id);
                Optional.of(gone.state)
                        .filter(WorkloadState::needsStoring)
                        .ifPresent(state -> unclaimed.put(id, state));
            }
        });
        boolean concernsAll = all || !names.equals(reservedNames);
        workloads = next;
        reservedNames = names;
        source.snapshot()
                .workloads()
                .forEach(workload -> follow(workload, contested.contains(workload.id()), concernsAll));
        for (WorkloadState state : List.copyOf(unclaimed.values())) {
            if (!source.snapshot().undecided().coversOrigin(state.origin())) {
                unclaimed.remove(state.id());
                var unused = watch(writer.write(state.id(), Optional.empty()));
            }
        }
        sync(source, now);
    }

    private WorkloadEntry open(Workload workload, Moment now) {
        Workload.Id id = workload.id();
        WorkloadState state = unclaimed.remove(id);
        if (state == null) {
            List<PodState> pods = podsOf(id).stream()
                    .map(PodEntry::state)
                    .filter(pod -> !pod.isRemoved())
                    .toList();
            state = WorkloadState.create(
                            id, workload.owner().isPresent() ? deps.newUid().get() : "", now)
                    .recovered(workload, pods);
        }
        due.add(id);
        return new WorkloadEntry(workload, state);
    }

    private void follow(Workload latest, boolean contested, boolean anyway) {
        WorkloadEntry entry = Objects.requireNonNull(workloads.get(latest.id()));
        if (anyway || contested != entry.contested) {
            due.add(latest.id());
        }
        entry.contested = contested;
        if (!contested && (!latest.equals(entry.workload) || !entry.followed)) {
            entry.workload = latest;
            entry.followed = true;
            var unused = change(entry, state -> state.of(latest));
        }
    }

    /** For a change from outside. The result completes when it is on the disk. */
    CompletableFuture<Workload.Id> change(WorkloadEntry entry, UnaryOperator<WorkloadState> change) {
        entry.dropCheck();
        due.add(entry.state.id());
        return setState(entry, change.apply(entry.state));
    }

    private CompletableFuture<Workload.Id> setState(WorkloadEntry entry, WorkloadState next) {
        WorkloadState before = entry.state;
        entry.state = next;
        return next.equals(before) || !(next.needsStoring() || before.needsStoring())
                ? CompletableFuture.completedFuture(next.id())
                : watch(writer.write(next.id(), Optional.of(next).filter(WorkloadState::needsStoring)));
    }

    private CompletableFuture<Workload.Id> watch(CompletableFuture<Workload.Id> write) {
        deps.onLoop(
                write,
                due::add,
                failure -> deps.warning(
                        "StateNotSaved",
                        "Cannot save the state of workloads, and will keep trying: " + Failures.describe(failure)));
        return write;
    }

    void sync(SourceState source, Moment now) {
        index.refresh();
        // By either clock, so that a CronJob follows a wall clock that has been set.
        wakeUps.forEach((id, at) -> {
            if (!now.isBefore(at) || !now.wall().isBefore(at.wall())) {
                due.add(id);
            }
        });
        List<WorkloadEntry> entries =
                due.stream().map(workloads::get).filter(Objects::nonNull).toList();
        due.clear();
        entries.forEach(entry -> apply(entry, planOrKeep(entry, source, now), source, now));
    }

    Optional<Moment> nextSync(Moment now) {
        index.refresh();
        return due.isEmpty() ? wakeUps.values().stream().reduce(Moment::earlier) : Optional.of(now);
    }

    /** A bug in a controller must not remove its pods. */
    private WorkloadPlan planOrKeep(WorkloadEntry entry, SourceState source, Moment now) {
        try {
            if (!entry.contested) {
                return plan(entry, source, now);
            }
        } catch (RuntimeException e) {
            deps.events().failure(entry.subject(), "", e);
            store.resyncDue = true;
        }
        entry.dropCheck();
        return WorkloadPlan.unchanged(entry.workload, entry.state, observe(entry, now));
    }

    private WorkloadPlan plan(WorkloadEntry entry, SourceState source, Moment now) {
        Workload workload = entry.workload;
        WorkloadPlan plan = WorkloadPlan.of(workload, entry.state, observe(entry, now));
        if (!plan.awaitsTemplate()) {
            entry.check = entry.check.filter(check -> check.retryAt().isEmpty());
            return plan;
        }
        TemplateCheck check = entry.check.orElseGet(() -> new TemplateCheck(deps, store, () -> due.add(workload.id())));
        entry.check = Optional.of(check);
        PodEntry running = podsOf(workload.id()).get(0);
        Pod next = source.snapshot().policies().defaulted(workload.samplePod());
        check.advance(
                sandboxes.context(running, next),
                workload.owner().isPresent() ? entry.subject() : running.subject(),
                now);
        return check.hasPassed() ? WorkloadPlan.of(workload, entry.state, observe(entry, now)) : plan;
    }

    private Observation observe(WorkloadEntry entry, Moment now) {
        Workload.Id id = entry.workload.id();
        List<PodEntry> pods = podsOf(id);
        return new Observation(
                pods.stream().map(PodEntry::state).toList(),
                entry.check.filter(TemplateCheck::hasPassed).isPresent()
                        && pods.stream().allMatch(pod -> pod.synced),
                deps.runtimes().isHostPod(entry.workload.template()),
                (forgetsPods || store.all().size() > MANY_PODS) && writer.isStored(id),
                store.all().size() > MANY_PODS ? 1 : FINISHED_TO_KEEP,
                ZoneId.systemDefault(),
                now);
    }

    List<PodEntry> podsOf(Workload.Id id) {
        if (id.kind() == Workload.Kind.POD) {
            return store.find(id.key()).filter(pod -> pod.state().source() == SourceKind.LOCAL).stream()
                    .toList();
        }
        index.refresh();
        return List.copyOf(podsByOwner.getOrDefault(id, Set.of()));
    }

    private void apply(WorkloadEntry entry, WorkloadPlan plan, SourceState source, Moment now) {
        Workload.Id id = entry.workload.id();
        var unused = setState(entry, plan.state());
        List<WorkloadPlan.Notice> events = new ArrayList<>(plan.events());
        Set<NamespacedName> wanted = new HashSet<>();
        for (DesiredPod pod : plan.pods()) {
            NamespacedName key = pod.pod().key();
            Workload.Id holder = reservedNames.getOrDefault(
                    key, source.wanted(key).map(DesiredPod::workload).orElse(id));
            if (!holder.equals(id) && !entry.workload.podKeys().contains(key)) {
                events.add(new WorkloadPlan.Notice(
                        true,
                        "FailedCreate",
                        "Cannot make pod " + key.name() + ", because " + holder
                                + " has that name; rename one of them"));
            } else if (holder.equals(id)
                    && !source.snapshot().undecided().names().contains(key)) {
                wanted.add(key);
                source.pods().put(pod);
            }
        }
        release(entry, wanted, source.pods());
        plan.failures()
                .forEach((key, cause) -> store.find(key)
                        .filter(pod -> pod.state().termination().isEmpty()
                                || pod.state().comesBack())
                        .ifPresent(pod -> store.update(pod, state -> state.terminated(cause, now))));
        events.stream().filter(event -> !entry.events.contains(event)).forEach(event -> report(entry, event));
        entry.events = events;
        wakeUps.remove(id);
        Stream.concat(
                        plan.wakeAt().map(at -> now.plus(Duration.between(now.wall(), at))).stream(),
                        entry.check.flatMap(TemplateCheck::retryAt).stream())
                .forEach(at -> wakeUps.merge(id, at, Moment::earlier));
    }

    /** A name that has gone to another workload stays that one's. */
    private void release(WorkloadEntry entry, Set<NamespacedName> kept, DesiredPods pods) {
        entry.wanted.stream()
                .filter(key -> !kept.contains(key))
                .filter(key -> Optional.ofNullable(reservedNames.get(key))
                        .map(workloads::get)
                        .filter(other -> !other.equals(entry) && other.wanted.contains(key))
                        .isEmpty())
                .forEach(pods::remove);
        entry.wanted = kept;
    }

    private void report(WorkloadEntry entry, WorkloadPlan.Notice event) {
        if (event.warning()) {
            deps.events().warning(entry.subject(), event.reason(), event.message());
        } else {
            deps.events().normal(entry.subject(), event.reason(), event.message());
        }
    }

    /** In the order of their sources. */
    Collection<WorkloadEntry> all() {
        return workloads.values();
    }

    Optional<WorkloadEntry> find(Workload.Id id) {
        return Optional.ofNullable(workloads.get(id));
    }

    void keepFinishedPods() {
        forgetsPods = false;
    }

    /** Tries again the writes that failed. */
    void poll() {
        writer.waiting().forEach(id -> {
            var unused = watch(writer.flushSoon(id));
        });
    }

    /** For an agent that is about to end. Blocks. */
    void saveAll() throws IOException {
        for (Workload.Id id : writer.waiting()) {
            writer.flush(id);
        }
    }

    /** For an agent that takes its pods along, and leaves no trace of them. */
    void forgetAll() {
        Stream.concat(workloads.values().stream().map(entry -> entry.state), unclaimed.values().stream())
                .filter(WorkloadState::needsStoring)
                .forEach(state -> {
                    var unused = watch(writer.write(state.id(), Optional.empty()));
                });
    }
}

package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.eviction.NodePressure;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The node's pods. Every change of one goes through {@link #update}. Call it on the loop, unless a method says otherwise. */
public final class PodStore {
    /** What admission reads of a pod's state. */
    private record AdmissionInputs(
            DesiredPod latest,
            Pod inForce,
            Assignment assignment,
            List<Adjustment> adjustments,
            Optional<Termination.Cause> termination,
            boolean windingDown,
            boolean holdsResources) {
        static AdmissionInputs of(PodState pod) {
            return new AdmissionInputs(
                    pod.desired().latest(),
                    pod.pod(),
                    pod.assignment(),
                    pod.withoutThrottles().adjustments(),
                    pod.termination().map(Termination::cause),
                    PodPhases.isWindingDown(pod),
                    PodPhases.holdsResources(pod));
        }
    }

    final SyncQueue queue = new SyncQueue();

    /** By UID, the runs of pods whose state was lost, until a source names them or it is certain that none will. */
    final Map<String, List<Run>> unclaimedRuns = new TreeMap<>();

    final Sources sources = new Sources();

    /** Whether anything that admission reads has changed since its last round. */
    boolean admissionDue = true;

    private record Message(PodEntry to, Runnable body) {}

    private final Deque<Message> messages = new ArrayDeque<>();

    /** Whether a bug cut short some work that no event would bring on again, so that every pod needs a sync. */
    boolean resyncDue;

    /** Whether a new pod has the name of runs whose state was lost, which must be gone before it starts. */
    boolean orphansDue;

    /** Whether the agent is ending and takes every pod along. */
    boolean draining;

    private final Dependencies deps;
    private final Map<NamespacedName, PodEntry> pods = new LinkedHashMap<>();
    private final List<PodIndex<?>> indexes = new ArrayList<>();
    private final List<NamespacedName> vacated = new ArrayList<>();
    private final PodIndex<PodEntry> unsettled;
    private final PodIndex<List<String>> imagesInUse;
    private final RequestedTotals totals;
    private volatile NodePolicy policy;
    private DeviceInventory devices = DeviceInventory.NONE;
    private NodePressure pressure = NodePressure.NONE;
    private ServiceNames serviceNames = ServiceNames.NONE;
    private boolean imagesChanged;
    private long serials;

    public PodStore(Dependencies deps, NodePolicy policy) {
        this.deps = deps;
        this.policy = policy;
        unsettled = select(entry -> !entry.isSettled());
        totals = new RequestedTotals(this);
        imagesInUse = index(
                entry -> Optional.of(entry.pod().spec().images().toList()).filter(names -> !names.isEmpty()),
                (names, sign) -> imagesChanged = true);
    }

    /** Changes a pod's state, and with it all that follows: its plan, the indexes, its next sync and admission. */
    public void update(PodEntry entry, UnaryOperator<PodState> change) {
        PodState before = entry.state();
        PodState after = change.apply(before);
        if (after.equals(before)) {
            return;
        }
        boolean sameVersion = after.pod().equals(before.pod());
        Pod resized =
                sameVersion && after.adjustments().equals(before.adjustments()) ? entry.resized() : after.resizedPod();
        entry.set(
                after,
                resized,
                resized.equals(entry.resized())
                        ? entry.plan()
                        : policy.planner().planPod(resized));
        entry.needsRefresh |= !sameVersion;
        entry.needsNames |= !after.pod().spec().dns().equals(before.pod().spec().dns());
        boolean resumes =
                before.termination().isPresent() && after.termination().isEmpty();
        if (resumes || !after.desired().latest().equals(before.desired().latest())) {
            entry.startProblems.clear();
            entry.candidate = Optional.empty();
        }
        entry.graceCutShort &= !resumes;
        admissionDue |= !AdmissionInputs.of(before).equals(AdmissionInputs.of(after));
        wake(entry);
    }

    /** Notes why the pod is not as its source wants it, or that nothing holds it back. */
    void setBlocked(PodEntry entry, Optional<StatusReason> why) {
        update(entry, pod -> pod.withDesired(pod.desired().blockedBy(why)));
    }

    void advanceStop(PodEntry entry, String container, Stop.Stage stage, Moment now) {
        updateInstance(
                entry, container, it -> it.withStop(it.stop().orElseThrow().at(stage, now)));
    }

    void updateContainer(PodEntry entry, String container, UnaryOperator<ContainerState> change) {
        update(entry, pod -> pod.withContainer(container, change));
    }

    public void updateInstance(PodEntry entry, String container, UnaryOperator<Instance> change) {
        updateContainer(entry, container, it -> it.withInstance(change));
    }

    /** For a change of the node that may give the same pod other values. */
    void replan(PodEntry entry) {
        entry.set(entry.state(), entry.resized(), policy.planner().planPod(entry.resized()));
        entry.candidate = Optional.empty();
        admissionDue = true;
        wake(entry);
    }

    /** Asks for a sync. News of a pod that has been forgotten is dropped here. */
    public void wake(PodEntry entry) {
        if (contains(entry)) {
            queue.add(entry);
            reindex(entry);
        }
    }

    /** Runs each task in the pod's next sync, where a failure is that pod's alone. For any thread. */
    public Executor mailboxOf(PodEntry entry) {
        return message -> deps.loop().execute(() -> {
            messages.add(new Message(entry, message));
            wake(entry);
        });
    }

    /** A bug in a message is its pod's failure alone. */
    void deliverMessages() {
        while (!messages.isEmpty()) {
            Message message = messages.remove();
            if (contains(message.to())) {
                deps.attempt(message.to().subject(), message.body()::run);
            }
        }
    }

    /** Hands the result of work done elsewhere, or its failure, to the pod as a message. */
    public <T> void whenDone(PodEntry entry, CompletableFuture<T> work, Consumer<T> done, Consumer<Throwable> failed) {
        Futures.whenDone(work, mailboxOf(entry), done, failed);
    }

    /** Runs a task once systemd knows what was written, which is at once unless the cgroups are its units. */
    public void whenSettled(PodEntry entry, Runnable task) {
        CompletableFuture<Void> settled = deps.subtree().settled();
        if (settled.isDone()) {
            task.run();
        } else {
            whenDone(entry, settled, nothing -> task.run(), failure -> task.run());
        }
    }

    PodEntry add(PodState state, CgroupManager cgroups) {
        PodPlan plan = policy.planner().planPod(state.resizedPod());
        PodEntry entry = new PodEntry(
                serials++, state, plan, layout().pod(plan.qosClass(), state.uid()), cgroups, deps.events());
        pods.put(state.key(), entry);
        admissionDue = true;
        wake(entry);
        return entry;
    }

    void remove(PodEntry entry) {
        entry.cgroups().forget();
        queue.remove(entry);
        pods.remove(entry.state().key());
        vacated.add(entry.state().key());
        reindex(entry);
        admissionDue = true;
    }

    /** The names of the pods that have gone since the last call. */
    List<NamespacedName> takeVacated() {
        List<NamespacedName> keys = List.copyOf(vacated);
        vacated.clear();
        return keys;
    }

    /** The oldest first. */
    public Collection<PodEntry> all() {
        return Collections.unmodifiableCollection(pods.values());
    }

    public Optional<PodEntry> find(NamespacedName key) {
        return Optional.ofNullable(pods.get(key));
    }

    public boolean contains(PodEntry entry) {
        return entry.equals(pods.get(entry.state().key()));
    }

    /** See {@link PodEntry#isSettled}. */
    List<PodEntry> unsettled() {
        return unsettled.values();
    }

    public PodIndex<PodEntry> select(Predicate<PodEntry> which) {
        return index(entry -> Optional.of(entry).filter(which), (entry, sign) -> {});
    }

    public <T> PodIndex<T> index(Function<PodEntry, Optional<T>> work, ObjIntConsumer<T> totals) {
        PodIndex<T> index = new PodIndex<>(
                entry -> contains(entry) ? work.apply(entry) : Optional.empty(), totals, (entry, bug) -> {
                    entry.failure("", bug);
                    resyncDue = true;
                });
        pods.values().forEach(index::touch);
        indexes.add(index);
        return index;
    }

    void reindex(PodEntry entry) {
        indexes.forEach(index -> index.touch(entry));
    }

    /** Also keeps the syncs of idle pods from piling up as work for the next edit. */
    void endPass() {
        indexes.forEach(PodIndex::refresh);
        if (imagesChanged) {
            configureImages();
        }
    }

    /** For work that no event would bring on again if it failed. */
    void attemptOrResync(Subject subject, Io.Task work) {
        if (!deps.attempt(subject, work)) {
            resyncDue = true;
        }
    }

    public RequestedTotals totals() {
        return totals;
    }

    public NodePolicy policy() {
        return policy;
    }

    public NodeConfig config() {
        return policy.config();
    }

    void setPolicy(NodePolicy next) {
        boolean moved = !next.address().equals(policy.address());
        policy = next;
        if (moved && !serviceNames.equals(ServiceNames.NONE)) {
            setServiceNames(serviceNames); // host pods are listed under the node's address
        }
        admissionDue = true;
        pods.values().forEach(this::replan);
        configureImages();
    }

    public DeviceInventory devices() {
        return devices;
    }

    public void setDevices(DeviceInventory next) {
        admissionDue = true;
        devices = next;
    }

    /** Has the pod's containers tried again now, for a manager that has what they were waiting for. */
    public void retryStarts(PodEntry entry) {
        Moment now = deps.now();
        entry.startProblems.replaceAll((name, problem) -> new PodEntry.StartProblem(problem.statusReason(), now));
        wake(entry);
    }

    /** For the status of the containers that a manager is preparing. An empty text takes it back. */
    public void noteWaiting(PodEntry entry, String what) {
        mailboxOf(entry).execute(() -> entry.preparations.values().forEach(it -> it.waitFor(what, deps.now())));
    }

    public boolean isDraining() {
        return draining;
    }

    public NodePressure pressure() {
        return pressure;
    }

    public void setPressure(NodePressure next) {
        admissionDue |= !next.holding().equals(pressure.holding());
        pressure = next;
    }

    /** What the files and the applied objects hold now. */
    public SourceSnapshot localSource() {
        return sources.local();
    }

    /** A cluster's pods have their cluster's Services. */
    ServiceNames serviceNamesOf(Pod pod) {
        return SourceKind.of(pod) == SourceKind.LOCAL ? serviceNames : ServiceNames.NONE;
    }

    /** Running pods get the names too. */
    public void setServiceNames(ServiceNames next) {
        serviceNames = next;
        for (PodEntry entry : pods.values()) {
            if (entry.hasSandbox() && entry.state().source() == SourceKind.LOCAL) {
                entry.needsNames = true;
                wake(entry);
            }
        }
    }

    public CgroupLayout layout() {
        return new CgroupLayout(deps.subtree().root());
    }

    /** Of the pods that hold resources, the oldest first. */
    List<PodInfo> podInfos(Predicate<PodEntry> which) {
        return pods.values().stream()
                .filter(entry -> entry.holdsResources() && which.test(entry))
                .map(PodEntry::podInfo)
                .toList();
    }

    public NodeInfo emptyNode() {
        return new NodeInfo(
                policy.config(),
                policy.capacity(),
                Policies.NONE,
                sources.clusterNode().extendedResources(),
                devices);
    }

    public AdmitHandlers admitHandlers() {
        String architecture = policy.capacity().hardware().architecture();
        return new AdmitHandlers(
                policy.config(),
                policy.name(),
                architecture,
                sources.local().policies(),
                pressure.holding(),
                sources.clusterNode());
    }

    /** Tells the runtime its settings, and which images to keep. */
    void configureImages() {
        Set<String> names = Stream.concat(
                        sources.images(), imagesInUse.values().stream().flatMap(List::stream))
                .collect(Collectors.toSet());
        imagesChanged = false;
        deps.runtimes().images().ifPresent(images -> images.configure(config(), names));
    }
}

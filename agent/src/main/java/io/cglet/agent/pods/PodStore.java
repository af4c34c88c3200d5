package io.cglet.agent.pods;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.eviction.NodePressure;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.source.ClusterPods;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The node's pods, what they are to become, and which of them need attention when. */
final class PodStore {
    private final Map<NamespacedName, PodEntry> pods = new LinkedHashMap<>();
    private final Set<PodEntry> due = new LinkedHashSet<>();
    private final NavigableSet<PodEntry> sleeping = new TreeSet<>(Comparator.<PodEntry>comparingLong(
                    entry -> entry.wakeAt.orElseThrow().bootMillis())
            .thenComparingLong(entry -> entry.serial));
    private final Dependencies deps;
    private final List<PodIndex<?>> indexes = new ArrayList<>();
    private final List<NamespacedName> vacated = new ArrayList<>();
    private final PodIndex<PodEntry> unsettled;
    private final PodIndex<List<String>> imagesInUse;
    private boolean imagesChanged;
    private long serials;

    final RequestedTotals totals;

    NodePolicy policy;
    DesiredState desired = DesiredState.EMPTY;
    ClusterPods cluster = ClusterPods.UNKNOWN;
    NodePressure pressure = NodePressure.NONE;

    /** Whether requests, or the wishes for them, have changed since admission and the tiers were last worked out. */
    boolean admissionDue = true;

    /** Whether a bug cut short some work that no event would bring on again, so that every pod needs a look. */
    boolean resyncDue;

    /** By UID, the runs of pods whose state was lost, until a source names them or it is certain that none will. */
    final Map<String, List<Run>> unclaimedRuns = new TreeMap<>();

    /** Whether the agent is ending and takes every pod along. */
    boolean draining;

    PodStore(Dependencies deps, NodePolicy policy) {
        this.deps = deps;
        this.policy = policy;
        unsettled = select(entry -> !entry.isSettled());
        totals = new RequestedTotals(this);
        imagesInUse = index(
                entry -> Optional.of(entry.state.pod().spec().images().toList()).filter(names -> !names.isEmpty()),
                (names, sign) -> imagesChanged = true);
    }

    /** It is kept up to date by {@link #wake}, which must follow every change of a pod outside its own turn. */
    <T> PodIndex<T> index(Function<PodEntry, Optional<T>> work, ObjIntConsumer<T> totals) {
        PodIndex<T> index = new PodIndex<>(
                entry -> contains(entry) ? work.apply(entry) : Optional.empty(), totals, this::indexFailed);
        pods.values().forEach(index::touch);
        indexes.add(index);
        return index;
    }

    /** For work that no event would bring on again if it failed. */
    void attemptOrResync(Subject subject, Io.Task work) {
        if (!deps.attempt(subject, work)) {
            resyncDue = true;
        }
    }

    private void indexFailed(PodEntry entry, RuntimeException bug) {
        deps.report(entry.subject(), bug);
        resyncDue = true;
    }

    PodIndex<PodEntry> select(Predicate<PodEntry> which) {
        return index(entry -> Optional.of(entry).filter(which), (entry, sign) -> {});
    }

    private void touch(PodEntry entry) {
        indexes.forEach(index -> index.touch(entry));
    }

    /** Also keeps the turns of idle pods from piling up as work for the next edit. */
    void endPass() {
        indexes.forEach(PodIndex::refresh);
        if (imagesChanged) {
            configureImages();
        }
    }

    /** See {@link PodEntry#isSettled}. */
    List<PodEntry> unsettled() {
        return unsettled.values();
    }

    /** Has the totals count a pod if it holds room, and only then. */
    void recount(PodEntry entry) {
        entry.counted = entry.holdsResources();
        touch(entry);
    }

    Collection<PodEntry> all() {
        return Collections.unmodifiableCollection(pods.values());
    }

    Optional<PodEntry> find(NamespacedName key) {
        return Optional.ofNullable(pods.get(key));
    }

    PodEntry add(PodState state) {
        PodPlan plan = policy.planner().planPod(state.pod());
        CgroupPath cgroup = deps.layout().pod(plan.qosClass(), state.uid());
        PodEntry entry = new PodEntry(serials++, state, plan, cgroup, it -> new ManagedCgroups(deps, () -> wake(it)));
        pods.put(state.key(), entry);
        admissionDue = true;
        wake(entry);
        return entry;
    }

    /** Puts in force a version of a pod that there is room for. */
    void allocate(PodEntry entry, PodInfo next, Moment now) {
        entry.state = PodChanges.allocate(entry.state, next.pod(), now).withPins(next.pins());
        entry.plan = next.plan();
        entry.counted = true;
        entry.volumesStale = true;
        wake(entry);
    }

    /** Of the pods that hold room, the oldest first. */
    List<PodInfo> podInfos(Predicate<PodEntry> which) {
        return pods.values().stream()
                .filter(entry -> entry.counted && which.test(entry))
                .map(PodEntry::podInfo)
                .toList();
    }

    NodeInfo emptyNode() {
        return new NodeInfo(policy.config(), policy.capacity());
    }

    AdmitHandlers admitHandlers() {
        String architecture = policy.capacity().hardware().architecture();
        return new AdmitHandlers(policy.config(), policy.name(), architecture, desired.policies(), pressure.holding());
    }

    void remove(PodEntry entry) {
        sleep(entry, Optional.empty());
        due.remove(entry);
        pods.remove(entry.state.key());
        vacated.add(entry.state.key());
        touch(entry);
        admissionDue = true;
    }

    /** The names of the pods that have gone since the last call. */
    List<NamespacedName> takeVacated() {
        List<NamespacedName> keys = List.copyOf(vacated);
        vacated.clear();
        return keys;
    }

    boolean contains(PodEntry entry) {
        return entry.equals(pods.get(entry.state.key()));
    }

    /** News of a pod that has been forgotten is dropped here. */
    void wake(PodEntry entry) {
        if (contains(entry)) {
            due.add(entry);
            touch(entry);
        }
    }

    boolean isDue(PodEntry entry) {
        return due.contains(entry);
    }

    void sleep(PodEntry entry, Optional<Moment> until) {
        if (entry.wakeAt.isPresent()) {
            sleeping.remove(entry);
        }
        entry.wakeAt = until;
        if (until.isPresent()) {
            sleeping.add(entry);
        }
    }

    /** Those that have waited longest, and no more than {@code most}. */
    List<PodEntry> takeDue(Moment now, int most) {
        while (!sleeping.isEmpty() && !now.isBefore(sleeping.first().wakeAt.orElseThrow())) {
            due.add(sleeping.first());
            sleep(sleeping.first(), Optional.empty());
        }
        List<PodEntry> taken = due.stream().limit(most).toList();
        taken.forEach(due::remove);
        return taken;
    }

    void endTurn(PodEntry entry) {
        touch(entry);
        admissionDue |= entry.counted != entry.holdsResources();
    }

    Optional<Moment> nextDue(Moment now) {
        if (!due.isEmpty() || admissionDue) {
            return Optional.of(now);
        }
        return sleeping.isEmpty() ? Optional.empty() : sleeping.first().wakeAt;
    }

    /** Tells the runtime its settings, and which images to keep. */
    void configureImages() {
        Set<String> names = Stream.concat(
                        Stream.of(desired.pods(), cluster.pods())
                                .flatMap(all -> all.values().stream())
                                .flatMap(wanted -> wanted.pod().spec().images()),
                        imagesInUse.values().stream().flatMap(List::stream))
                .collect(Collectors.toSet());
        imagesChanged = false;
        deps.runtimes().images().ifPresent(images -> images.configure(policy.config(), names));
    }

    /** Removes what a workload or its manifest may have put in a message, before it goes into a view. */
    String redact(PodEntry entry, String text) {
        return objectsOf(entry).redact(entry.state.key().namespace(), text);
    }

    /** A cluster's pods and the files' see none of each other's. */
    ConfigObjects objectsOf(PodEntry entry) {
        return entry.state.isOfCluster() ? cluster.objects() : desired.objects();
    }

    Optional<RuntimeClass> runtimeClassOf(Pod pod) {
        return (pod.clusterUid().isPresent() ? cluster.runtimeClasses() : desired.policies()).runtimeClassOf(pod);
    }

    /** What keeps a pod's containers from starting: its cluster's answer, or the handler that it asked for. */
    Optional<StatusReason> lackOf(PodEntry entry) {
        Pod pod = entry.state.pod();
        if (entry.state.isOfCluster() && !cluster.objects().grants().containsKey(entry.state.uid())) {
            return Optional.of(new StatusReason("FailedMount", "Waiting for the API server"));
        }
        return cluster.objects()
                .grantsOf(entry.state.uid())
                .statusReason(entry.sandbox.isPresent())
                .or(() -> pod.spec()
                        .runtimeClassName()
                        .filter(name -> deps.runtimes().imagesFor(pod).isPresent()
                                && runtimeClassOf(pod).isEmpty())
                        .map(name ->
                                new StatusReason("FailedCreatePodSandBox", "RuntimeClass \"" + name + "\" not found")));
    }
}

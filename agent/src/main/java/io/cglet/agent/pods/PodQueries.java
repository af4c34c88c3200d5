package io.cglet.agent.pods;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.eviction.NodePressure;
import io.cglet.agent.policy.lifecycle.BackOff;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.numa.TopologyManager;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.service.ServiceEndpoints;
import io.cglet.agent.policy.storage.ClaimUsage;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.status.Consumption;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.report.status.QuotaJson;
import io.cglet.agent.report.status.ServiceView;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Answers what people ask about pods, and takes their commands. Call it on the reconciler's thread. */
public final class PodQueries {
    private final Dependencies deps;
    private final PodStore store;
    private final List<ResourceManager> managers;

    PodQueries(Dependencies deps, PodStore store, List<ResourceManager> managers) {
        this.managers = managers;
        this.deps = deps;
        this.store = store;
    }

    /** Sorted by namespace and name. Measuring reads each pod's cgroups. */
    public List<PodView> views(Predicate<NamespacedName> which, boolean measured) {
        return store.all().stream()
                .filter(entry -> which.test(entry.state().key()))
                .sorted(Comparator.comparing(entry -> entry.state().key()))
                .map(entry -> view(entry, measured))
                .toList();
    }

    /** For what is asked on a timer. The work is done again only for a pod that may have changed. */
    public <T> Supplier<List<T>> digest(Function<PodView, List<T>> work) {
        PodIndex<List<T>> index = store.index(entry -> Optional.of(work.apply(view(entry, false))), (part, sign) -> {});
        return () -> index.values().stream().flatMap(List::stream).toList();
    }

    /** How many pods have each label, kept as {@link #digest} is. */
    public Supplier<SortedMap<String, Integer>> tally(Function<PodView, String> label) {
        SortedMap<String, Integer> counts = new TreeMap<>();
        PodIndex<String> index = store.index(entry -> Optional.of(label.apply(view(entry, false))), (name, sign) -> {
            counts.merge(name, sign, Integer::sum);
            counts.remove(name, 0);
        });
        return () -> {
            index.refresh();
            return new TreeMap<>(counts);
        };
    }

    /** A pod, its cgroup and those of its running containers. */
    public record Placed(PodView view, CgroupPath cgroup, Map<String, CgroupPath> running, long driftRepairs) {}

    /** Sorted by namespace and name. Reads no cgroup. */
    public List<Placed> placed() {
        return store.all().stream()
                .sorted(Comparator.comparing(entry -> entry.state().key()))
                .map(entry -> new Placed(
                        view(entry, false),
                        entry.cgroup(),
                        entry.runs().keySet().stream().collect(Collectors.toMap(name -> name, entry::cgroupOf)),
                        entry.cgroups().driftRepairs()))
                .toList();
    }

    /** How long after it was due a container's latest run began. Empty for a first run, or one that was asked for. */
    public Optional<Duration> restartLateness(Subject container) {
        return state(container.key()).flatMap(pod -> {
            ContainerState state = pod.container(container.container());
            // The run may be over already.
            Optional<Exit> before = state.instance().isPresent() ? state.lastExit() : state.exitBefore();
            Optional<Moment> start = state.instance()
                    .map(Instance::startedAt)
                    .or(() -> state.lastExit().map(Exit::startedAt));
            if (state.backOff().streak() == 0 || before.isEmpty()) {
                return Optional.empty();
            }
            Duration wait = new BackOff(state.backOff().streak() - 1, 0)
                    .delay(pod.backOffTiming(store.config().backOff()));
            return start.map(at -> at.since(before.get().finishedAt().plus(wait)));
        });
    }

    public Optional<PodState> state(NamespacedName key) {
        return store.find(key).map(PodEntry::state);
    }

    public AdmitHandlers admitHandlers() {
        return store.admitHandlers();
    }

    public DeviceInventory devices() {
        return store.devices();
    }

    /** As it is with no pod on the node. */
    public TopologyManager topologyManager() {
        return store.emptyNode().topologyManager();
    }

    public NodePressure pressure() {
        return store.pressure();
    }

    /** Each as a core/v1 ResourceQuota. Takes the claims that have been used, which may have outlived their manifests. */
    public Map<NamespacedName, ObjectNode> quotas(List<PersistentVolumeClaim> bound, List<ServiceView> services) {
        SourceSnapshot local = store.sources.local();
        return QuotaJson.of(
                store.totals().node().quotas().used(),
                local.objects(),
                ClaimUsage.of(local.storage(), bound),
                services.stream()
                        .flatMap(it -> it.served().stream())
                        .map(ServiceEndpoints::service)
                        .toList());
    }

    public Optional<Run> run(NamespacedName key, String container) {
        return store.find(key).map(entry -> entry.runs().get(container));
    }

    private PodView view(PodEntry entry, boolean measured) {
        Map<String, StatusReason> startProblems = new HashMap<>();
        entry.startProblems.forEach((name, problem) -> startProblems.put(name, problem.statusReason()));
        entry.preparations.forEach((name, preparation) ->
                preparation.shown(deps.now()).ifPresent(shown -> startProblems.put(name, shown)));
        List<String> fixedAddresses = deps.runtimeOf(entry).traits().fixedAddresses();
        Map<String, Integer> pids = new HashMap<>();
        if (measured) {
            entry.runs().forEach((name, run) -> run.pid().ifPresent(pid -> pids.put(name, pid)));
        }
        return new PodView(
                entry.state(),
                entry.cgroups().plan(),
                entry.cgroup().toString(),
                entry.state().backOffTiming(store.config().backOff()),
                startProblems,
                entry.cgroups().trouble(),
                pids,
                measured ? measure(entry) : Optional.empty(),
                !deps.runtimeOf(entry).equals(deps.runtimes().host()),
                entry.hasSandbox(),
                fixedAddresses.isEmpty() ? entry.addresses : fixedAddresses,
                managers.stream()
                        .flatMap(it -> it.devicesOf(entry.uid()).stream())
                        .toList(),
                managers.stream().anyMatch(it -> it.delaysEnd(entry.uid())),
                deps.now());
    }

    private Optional<Consumption> measure(PodEntry entry) {

        Moment until = entry.state().containers().values().stream()
                .flatMap(container -> container.lastExit().stream())
                .map(Exit::finishedAt)
                .reduce(Moment::later)
                .filter(lastExit -> PodPhases.isFinished(entry.state()))
                .orElse(deps.now());
        return entry.state().allocation().flatMap(it -> entry.cgroups().measure(until.since(it.startedAt())));
    }

    /** Restarts a pod's containers now and clears their back-off. A pod that has finished runs again, and one that was evicted does if the node has enough left. */
    public PodState restart(NamespacedName key) throws Refusal {
        PodEntry entry = require(key);
        PodState pod = entry.state();
        boolean alwaysRestarts = pod.pod().spec().containers().stream()
                .allMatch(app -> pod.pod().spec().restartPolicyOf(app) == RestartPolicy.ALWAYS);
        if (!pod.source().runsPodsAgain() && (PodPhases.isWindingDown(pod) || !alwaysRestarts)) {
            throw Refusal.of("pod " + key + " is the cluster's, which allows it no other run; delete it there");
        }
        boolean hasFailed = pod.termination().flatMap(Termination::failure).isPresent();
        if (pod.termination().isPresent() && (pod.hasInstances() || entry.losesFiles || !hasFailed)) {
            throw Refusal.of("pod " + key + " is terminating");
        }
        if (pod.comesBack() && pod.desired().statusReason().isPresent()) {
            return pod;
        }

        store.update(entry, Restarts::byCommand);
        entry.startProblems.clear();
        store.wake(entry);
        return entry.state();
    }

    /** Why a pod, or a container of it, cannot start. */
    public Optional<StatusReason> waitsFor(NamespacedName key) throws Refusal {
        PodEntry entry = require(key);
        Optional<StatusReason> unadmitted = entry.desired().statusReason().filter(any -> !entry.holdsResources());
        return unadmitted.or(() -> new TreeMap<>(view(entry, false).startProblems())
                .values().stream().findFirst());
    }

    /** Whether a container of it has a process, or it has already finished. */
    public boolean hasStarted(NamespacedName key) throws Refusal {
        PodEntry entry = require(key);
        return PodPhases.isFinished(entry.state())
                || entry.state().containers().values().stream()
                        .anyMatch(it -> it.instance().isPresent()
                                ? it.instance().get().stage() != Instance.Stage.LAUNCHING
                                : it.lastExit().isPresent() && !it.restartRequested());
    }

    /** Suspends drift repair; a duration of zero resumes it. */
    public PodState pause(NamespacedName key, Duration duration) throws Refusal {
        PodEntry entry = require(key);
        store.update(
                entry, state -> state.withPausedUntil(Optional.of(deps.now().plus(duration))));
        String message = duration.isZero()
                ? "Drift repair is resumed"
                : "Drift repair is suspended for " + GoDuration.format(duration);
        entry.normal("Paused", message);
        return entry.state();
    }

    public DebugContainers debugContainers() {
        return new DebugContainers(deps, store, this);
    }

    PodEntry require(NamespacedName key) throws Refusal {
        return store.find(key).orElseThrow(() -> notFound(key));
    }

    /** Points to a pod of that name in another namespace, if there is one. */
    public Refusal notFound(NamespacedName key) {
        String hint = store.all().stream()
                .map(entry -> entry.state().key())
                .filter(other -> other.name().equals(key.name()))
                .findFirst()
                .map(other -> "; there is one in namespace " + other.namespace() + " (-n " + other.namespace() + ")")
                .orElse("");
        return Refusal.of("pod \"" + key.name() + "\" not found in namespace " + key.namespace() + hint);
    }
}

package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.HeldTarget;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.TargetLayers;
import io.cglet.agent.policy.resources.TargetPlan;
import io.cglet.agent.policy.resources.TargetPlanner;
import io.cglet.agent.policy.targets.Target;
import io.cglet.agent.policy.targets.TargetMatch;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.agent.report.targets.TargetRecords;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.systemd.UnitOverrides;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Holds units, containers and a kubelet's pods to ResourcePolicies, and those pods to their own annotations. It waits
 * for systemd, so its one thread is not the loop's.
 */
public final class PolicyManager {
    /** For what no event tells of, such as a container's new name. */
    private static final Duration SWEEP = Duration.ofSeconds(10);

    /** However many cgroups come and go, they are listed no more often than this. */
    private static final Duration LEAST_GAP = Duration.ofMillis(100);

    /** A container must not escape its policy by passing for its runtime. */
    private static final Duration LONGEST_START = Duration.ofSeconds(10);

    /** A service with an instance for each connection would leave drop-ins without end. */
    private static final int MOST_STOPPED = 100;

    /**
     * All that it touches.
     *
     * @param units empty on a machine without systemd
     * @param observes whether this is {@code daemon --observe}
     */
    public record Dependencies(
            ManagedCgroups.Context kernel,
            Optional<UnitOverrides> units,
            TargetFinder finder,
            StateDir stateDir,
            NodeResources node,
            DiskResolver disks,
            boolean observes) {}

    /** A target as of the last scan. */
    private record Scanned(
            TargetMatch match,
            TargetPlan plan,
            boolean stopped,
            Optional<TargetRuns.Run> run,
            Optional<HeldTarget> adjustable) {}

    private final Dependencies deps;
    private final Clock clock;
    private final ForeignCgroup.Context context;
    private final TargetEvents events;
    private final EarlierIoLimits earlierIoLimits;
    private final TargetRuns runs;
    private final Map<CgroupPath, ForeignCgroup> held = new TreeMap<>();
    private final Map<CgroupPath, Moment> startingSince = new HashMap<>();

    /** An earlier agent's policies that no manifest has named yet. They stay while some manifests cannot be read. */
    private final Set<NamespacedName> recovered = new HashSet<>();

    private NodeConfig config;
    private List<ResourcePolicy> policies = List.of();
    private List<Scanned> scanned = List.of();
    private List<ForeignCgroup> unrestored = List.of();
    private List<PolicyView> views = List.of();
    private Moment scannedAt;
    private Moment scanAt;

    /** Give it the policies before the first pass. */
    public PolicyManager(Dependencies deps, NodeConfig config) throws IOException {
        this.deps = deps;
        this.config = config;
        this.clock = deps.kernel().clock();
        EventLog log = deps.kernel().events();
        TargetRecords records = new TargetRecords(deps.stateDir(), log::stateWarning);
        context = new ForeignCgroup.Context(
                deps.kernel(),
                deps.units(),
                records,
                deps.node().pageSize(),
                new Bytes(deps.node().memoryBytes().orElse(0)));
        events = new TargetEvents(log);
        earlierIoLimits = new EarlierIoLimits(deps.stateDir(), log::stateWarning);
        runs = new TargetRuns(deps.finder());
        for (TargetRecord record : records.load(clock.bootId())) {
            ForeignCgroup cgroup = new ForeignCgroup(context, record, events);
            cgroup.leave();
            held.put(record.path(), cgroup);
            runs.noteRecovered(record.path());
            record.policy().ifPresent(recovered::add);
        }
        scannedAt = clock.now();
        scanAt = scannedAt;
    }

    /** {@code complete} tells whether every manifest could be read. */
    public void offer(List<ResourcePolicy> next, boolean complete) {
        policies = next;
        next.forEach(policy -> recovered.remove(policy.key()));
        recovered.removeIf(any -> complete);
        scanAt = clock.now();
    }

    public void reconfigure(NodeConfig next) {
        config = next;
        scanAt = clock.now();
    }

    /** A target may have come, gone or changed. */
    public void noteChange() {
        scanAt = Moment.earlier(scanAt, scannedAt.plus(LEAST_GAP));
    }

    /** A unit that restarts has a new cgroup at the same path. */
    public void noteCreated(CgroupPath cgroup) {
        held.forEach((path, it) -> {
            if (path.startsWith(cgroup)) {
                it.noteRecreated();
            }
        });
        runs.end(path -> path.startsWith(cgroup));
        noteChange();
    }

    /** Does the work that is due, and says when more will be. With nothing to keep, that is never. */
    public Optional<Moment> pass() {
        Moment now = clock.now();
        if (!now.isBefore(scanAt)) {
            scanAt = now.plus(SWEEP);
            try {
                scan(now);
            } catch (IOException | RuntimeException e) {
                deps.kernel().events().failure(deps.kernel().events().node(), "Cannot apply the policies: ", e);
            }
            scannedAt = clock.now();
            if (!startingSince.isEmpty()) {
                noteChange();
            }
        }
        held.values().forEach(it -> it.check(clock.now()));
        Optional<Moment> warning = report(false);
        if (kinds().isEmpty() && held.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(
                Stream.concat(warning.stream(), held.values().stream().flatMap(it -> it.nextCheck().stream()))
                        .reduce(scanAt, Moment::earlier));
    }

    /** As of the last pass, by namespace and name. */
    public List<PolicyView> views() {
        return views;
    }

    /** The targets that run under a policy, as of the last pass. */
    public List<HeldTarget> adjustable() {
        return scanned.stream().flatMap(it -> it.adjustable().stream()).toList();
    }

    /** Replaces the adjustments of one of those. */
    public void adjust(long id, List<Adjustment> adjustments) {
        runs.adjust(id, adjustments);
        scanAt = clock.now();
    }

    /** For an agent that ends for good. What cannot be restored yet stays on record for the next one. */
    public void releaseAll() throws IOException {
        policies = List.of();
        scanned = List.of();
        try {
            release(List.copyOf(held.values()));
        } finally {
            report(true);
        }
    }

    private Set<String> enforcedAnnotations() {
        return config.observing().enforcedAnnotations(deps.observes());
    }

    private Set<ResourcePolicy.TargetKind> kinds() {
        Set<ResourcePolicy.TargetKind> kinds =
                policies.stream().map(it -> it.target().kind()).collect(Collectors.toCollection(HashSet::new));
        if (!enforcedAnnotations().isEmpty()) {
            kinds.add(ResourcePolicy.TargetKind.POD);
        }
        return kinds;
    }

    private void scan(Moment now) throws IOException {
        List<Target> running = deps.finder().find(kinds(), config);
        events.noteScan(running, policies.stream().map(ResourcePolicy::key).collect(Collectors.toSet()));
        earlierIoLimits.handOver(running, deps.kernel().cgroups().version(), this::hold);
        var planner = new TargetPlanner.Context(
                config, deps.node(), deps.kernel().cgroups().version(), deps.disks(), enforcedAnnotations());
        Map<CgroupPath, ForeignCgroup> unwanted = new TreeMap<>(held);
        Map<CgroupPath, Moment> wereStarting = Map.copyOf(startingSince);
        startingSince.clear();
        List<Scanned> next = new ArrayList<>();
        for (Target target : running) {
            Scanned it = plan(target, planner, false);
            next.add(it);
            for (CgroupPath path : target.cgroups()) {
                if (isDecided(it, path)
                        && (held.containsKey(path)
                                || !awaitsRuntime(it, path, wereStarting.getOrDefault(path, now), now))) {
                    follow(it, path);
                    unwanted.remove(path);
                }
            }
        }
        Set<CgroupPath> governed = next.stream()
                .filter(it -> it.run().isPresent())
                .map(it -> it.match().target().cgroup())
                .collect(Collectors.toSet());
        runs.end(path -> !governed.contains(path));
        next.addAll(keepStopped(unwanted, planner));
        scanned = next.stream()
                .filter(it -> it.match().winner().isPresent()
                        || !it.match().skipped().isEmpty()
                        || it.match().target().pod().isPresent())
                .toList();
        unwanted.values().forEach(ForeignCgroup::leave);
        release(unwanted.values().stream()
                .filter(it -> !it.exists() || !isUndecided(it.record()))
                .toList());
    }

    private Scanned plan(Target target, TargetPlanner.Context planner, boolean stopped) {
        TargetMatch match = TargetMatch.of(target, policies);
        Function<CgroupPath, CgroupSettings> owners =
                path -> cgroupOf(target, path).ownersValues();
        if (match.winner().isEmpty()) {
            return new Scanned(
                    match, planner.plan(target, match.winner(), owners), stopped, Optional.empty(), Optional.empty());
        }
        ResourcePolicy policy = match.winner().get();
        Optional<TargetRecord> record =
                Optional.ofNullable(held.get(target.cgroup())).map(ForeignCgroup::record);
        Optional<TargetRuns.Run> run =
                stopped ? Optional.empty() : Optional.of(runs.of(target.cgroup(), policy, record, clock.now()));
        TargetLayers layers = run.map(TargetRuns.Run::layers).orElseGet(() -> TargetRuns.recorded(policy, record));
        ResourcePolicy resized = layers.resized(policy);
        TargetPlan plan = planner.plan(target, Optional.of(resized), owners);
        TargetLayers raising = run.filter(any -> !config.onlyReportsAdjustments())
                .map(it -> it.raising(target, plan.adjustmentsOf(policy)))
                .orElse(layers);
        return new Scanned(
                match,
                plan.withEachCgroup(it -> raising.raised(it, resized)),
                stopped,
                run,
                run.map(it -> it.held(target, plan, cgroupOf(target, target.cgroup()))));
    }

    private boolean isDecided(Scanned it, CgroupPath path) {
        if (it.match().winner().isPresent()) {
            return true;
        }
        Optional<TargetRecord> record = Optional.ofNullable(held.get(path)).map(ForeignCgroup::record);
        return it.match().target().spec().isPresent()
                && record.filter(this::hasLostItsSource).isEmpty();
    }

    /** Without a pod's spec there is no telling whether its labels and annotations still ask for the values. */
    private boolean isUndecided(TargetRecord record) {
        return hasLostItsSource(record)
                || (record.kind() == ResourcePolicy.TargetKind.POD && kinds().contains(ResourcePolicy.TargetKind.POD));
    }

    /** Its policy may be in a file that cannot be read, or annotations are no longer read. Neither is a removal. */
    private boolean hasLostItsSource(TargetRecord record) {
        return record.policy()
                .map(recovered::contains)
                .orElse(enforcedAnnotations().isEmpty());
    }

    /** What a runtime writes later would pass for drift, and be missing from the originals. */
    private boolean awaitsRuntime(Scanned it, CgroupPath path, Moment since, Moment now) {
        ResourcePolicy.TargetKind kind = it.match().target().kind();
        Set<Setting> settings =
                Objects.requireNonNull(it.plan().cgroups().get(path)).reasons().keySet();
        // Kubernetes has no IO limits.
        boolean contested = kind == ResourcePolicy.TargetKind.POD
                ? !Set.of(Setting.IO_MAX).containsAll(settings)
                : kind == ResourcePolicy.TargetKind.CONTAINER;
        boolean waits = contested
                && now.isBefore(since.plus(LONGEST_START))
                && deps.finder().isStarting(path);
        if (waits) {
            startingSince.put(path, since);
        }
        return waits;
    }

    private void follow(Scanned it, CgroupPath path) {
        Target target = it.match().target();
        Optional<NamespacedName> policy = it.match().winner().map(ResourcePolicy::key);
        ForeignCgroup.Adjusting adjusting = it.run()
                .flatMap(run -> it.adjustable().map(seen -> run.adjusting(seen, path)))
                .orElse(ForeignCgroup.Adjusting.NONE);
        if (held.containsKey(path)
                || (adjusting.all().isPresent() && path.equals(target.cgroup()))
                || !Objects.requireNonNull(it.plan().cgroups().get(path))
                        .reasons()
                        .isEmpty()) {
            hold(target, path)
                    .follow(
                            it.plan(),
                            policy,
                            TargetEvents.subjectOf(target)
                                    .or(() -> policy.map(PolicyView::subjectOf))
                                    .orElseThrow(),
                            adjusting);
        }
    }

    /** A stopped unit keeps its drop-ins, so that it is limited from its first instruction, unless its policy has changed. */
    private List<Scanned> keepStopped(Map<CgroupPath, ForeignCgroup> unwanted, TargetPlanner.Context planner) {
        List<Scanned> stopped = new ArrayList<>();
        for (ForeignCgroup cgroup : List.copyOf(unwanted.values())) {
            CgroupPath path = cgroup.record().path();
            if (cgroup.record().outlivesCgroup() && !cgroup.exists() && stopped.size() < MOST_STOPPED) {
                Scanned it = plan(Target.unit(path, Optional.empty()), planner, true);
                if (hasLostItsSource(cgroup.record()) || (it.match().winner().isPresent() && cgroup.holds(it.plan()))) {
                    cgroup.leave();
                    unwanted.remove(path);
                    stopped.add(it);
                }
            }
        }
        return stopped;
    }

    /** Children first, as v1 wants of a quota that falls. One that rises gets through in the second round. */
    private void release(List<ForeignCgroup> parentsFirst) throws IOException {
        for (int i = parentsFirst.size() - 1; i >= 0; i--) {
            parentsFirst.get(i).releaseAll();
        }
        parentsFirst.stream().filter(it -> it.failure().isPresent()).forEach(ForeignCgroup::releaseAll);
        held.values()
                .removeIf(it -> it.record().settings().isEmpty() && it.failure().isEmpty());
        unrestored = parentsFirst.stream()
                .filter(it -> !it.record().settings().isEmpty())
                .toList();
        if (deps.units().isPresent()) {
            deps.units().get().reloadIfDue();
        }
    }

    private ForeignCgroup hold(Target target, CgroupPath path) {
        ForeignCgroup cgroup = cgroupOf(target, path);
        held.put(path, cgroup);
        return cgroup;
    }

    private ForeignCgroup cgroupOf(Target target, CgroupPath path) {
        return Objects.requireNonNullElseGet(
                held.get(path),
                () -> new ForeignCgroup(
                        context,
                        new TargetRecord(
                                clock.bootId(),
                                path.toString(),
                                target.kind(),
                                target.name(),
                                Optional.empty(),
                                false,
                                Map.of(),
                                Optional.empty()),
                        events));
    }

    private Optional<Moment> report(boolean isLastChance) {
        Map<NamespacedName, List<PolicyView.TargetView>> targets = new HashMap<>();
        for (Scanned it : scanned) {
            List<ForeignCgroup> cgroups = it.match().target().cgroups().stream()
                    .flatMap(path -> Stream.ofNullable(held.get(path)))
                    .toList();
            TargetStatus status = new TargetStatus(
                    it.match(),
                    it.plan(),
                    cgroups,
                    it.stopped(),
                    startingSince.containsKey(it.match().target().cgroup()));
            status.byPolicy()
                    .forEach((policy, view) -> targets.computeIfAbsent(policy, none -> new ArrayList<>())
                            .add(view));
            status.annotationProblems()
                    .forEach(problem -> events.noteAnnotation(it.match().target(), problem));
        }
        views = policies.stream()
                .map(it -> new PolicyView(
                        it,
                        List.copyOf(targets.getOrDefault(it.key(), List.of())),
                        Optional.empty(),
                        events.repairsOf(it.key())))
                .toList();
        views.forEach(events::notePolicy);
        held.values()
                .forEach(it -> it.failure()
                        .filter(any -> unrestored.contains(it))
                        .or(it::restoreWait)
                        .ifPresent(why -> events.noteUnrestored(it.record(), why)));
        return events.publish(clock.now(), isLastChance);
    }
}

package io.cglet.agent.managers.eviction;

import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.config.Eviction;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.agent.policy.eviction.ThresholdState;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Measures the node against its thresholds, more often the nearer it is to one, and keeps its conditions. */
final class PressureMonitor {
    /** How often the kernel updates its averages. */
    private static final Duration STALL_PERIOD = Duration.ofSeconds(2);

    /** How long a ten-second average goes on showing a stall that has ended. */
    private static final Duration STALL_ECHO = Duration.ofSeconds(20);

    private static final Duration IDLE_PERIOD = Duration.ofMinutes(1);

    /** A check that is nearly due is taken along with another, so that the loop wakes once for both. */
    private record NextCheck(Moment earliest, Moment latest) {
        static NextCheck by(Moment latest, Moment now) {
            return new NextCheck(now.plus(latest.since(now).multipliedBy(3).dividedBy(4)), latest);
        }
    }

    private final EvictionContext context;
    private final Dependencies deps;
    private final PodStore store;
    private final Sensors sensors;
    private final CacheReclaim relief;
    private final Map<Eviction.Rule, ThresholdState> thresholds = new LinkedHashMap<>();
    private final Map<ThresholdState, NextCheck> nextChecks = new HashMap<>();
    private final Map<Pressure.Resource, Contention> contention = new EnumMap<>(Pressure.Resource.class);
    private final Map<NodeCondition, String> contended = new EnumMap<>(NodeCondition.class);
    private final Contention fullStall;
    private Optional<Moment> stalledSince = Optional.empty();
    /** Present from when a stall has lasted long enough until it ends or a pod goes for it. */
    private Optional<String> stallCause = Optional.empty();

    private Optional<SignalObservation> memoryWithCache = Optional.empty();
    private Moment nextStallCheck;

    PressureMonitor(EvictionContext context) {
        this.context = context;
        this.deps = context.deps();
        this.store = context.store();
        this.sensors = context.sensors();
        this.relief = new CacheReclaim(context);
        this.fullStall = new Contention(sensors, deps.subtree().root(), Pressure.Resource.MEMORY, Pressure::full);
        this.nextStallCheck = deps.now();
    }

    /** A threshold that a new configuration still has keeps its state. */
    void configure() {
        NodeConfig config = store.config();
        List<Eviction.Rule> rules = new ArrayList<>();
        for (Eviction.Rule rule : config.eviction().rules()) {
            if (rule.stated() || context.evictsByDefault()) {
                rules.add(rule);
                if (rule.signal() == EvictionSignal.MEMORY
                        && rule.isHard()
                        && config.reservations().enforced()) {
                    rules.add(rule.on(EvictionSignal.ALLOCATABLE_MEMORY));
                }
            }
        }
        thresholds.keySet().retainAll(rules);
        rules.forEach(rule -> thresholds.computeIfAbsent(rule, ThresholdState::new));
        checkAgain();
        contention.clear();
        stallCause = Optional.empty();
        memoryWithCache = Optional.empty();
        for (Pressure.Resource resource : config.eviction().contentionPercent().keySet()) {
            contention.put(resource, new Contention(sensors, deps.subtree().root(), resource, Pressure::some));
        }
        if ((!contention.isEmpty() || config.eviction().memoryStall().isPresent()) && !fullStall.isMeasurable()) {
            String message = "This kernel reports no stalls, so cglet.contention and cglet.evictOnMemoryStall have no"
                    + " effect; boot it with psi=1";
            deps.warning("ConfigWarning", message);
        }
    }

    /** Makes the next check measure everything. */
    void checkAgain() {
        nextChecks.clear();
    }

    /** Takes the measurements that are due, and says when the next is. */
    Moment check(Moment now) {
        long cpus = Math.max(1, store.policy().capacity().cpuMillis().orElse(0) / 1000);
        Moment next = now.plus(IDLE_PERIOD);
        for (ThresholdState state : thresholds.values()) {
            NextCheck check = nextChecks.get(state);
            if (check == null || !now.isBefore(check.earliest())) {
                Optional<SignalObservation> level = level(state.rule(), now).filter(it -> it.capacity() > 0);
                state.update(level.orElse(new SignalObservation(Long.MAX_VALUE, 0)), now);
                check = NextCheck.by(state.nextCheck(now, cpus), now);
                nextChecks.put(state, check);
            }
            next = Moment.earlier(next, check.latest());
        }
        Eviction config = store.config().eviction();
        if (!contention.isEmpty() || config.memoryStall().isPresent()) {
            if (!now.isBefore(nextStallCheck)) {
                nextStallCheck = now.plus(STALL_PERIOD);
                measureStalls(config, now);
            }
            next = Moment.earlier(next, nextStallCheck);
        }
        publish(config, now);
        return next;
    }

    private Optional<SignalObservation> level(Eviction.Rule rule, Moment now) {
        NodeResources usable = store.policy().capacity().unreserved(store.config());
        CgroupPath root = deps.subtree().root();
        return switch (rule.signal()) {
            case MEMORY -> sensors.machineMemory().map(use -> relief.level(use, rule, now));
            case ALLOCATABLE_MEMORY -> {
                Hardware hardware = store.policy().capacity().hardware();
                // Where huge pages count toward the root's limit, pods may claim their whole pool at any moment.
                long pools = hardware.hugePagesCountAsMemory() ? hardware.hugePageBytes() : 0;
                long capacity = Math.max(0, usable.memoryBytes().orElse(0) - pools);
                // Before the first pass the root counts no memory, and holds none.
                MemoryUse use = MemoryUse.of(sensors.pods(), root, capacity).orElse(new MemoryUse(capacity, 0, 0));
                yield Optional.of(relief.level(use, rule, now));
            }
            case PIDS -> {
                long ceiling = usable.pids().orElse(Long.MAX_VALUE);
                long forPods = ceiling - sensors.pods().tasks(root).orElse(0);
                yield sensors.machineTasks()
                        .map(all -> new SignalObservation(
                                Math.min(all.available(), forPods), Math.min(all.capacity(), ceiling)));
            }
            case NODE_SPACE, IMAGE_SPACE -> Optional.of(SignalObservation.ofBytes(disk(rule.signal())));
            case NODE_INODES, IMAGE_INODES -> Optional.of(SignalObservation.ofInodes(disk(rule.signal())));
        };
    }

    private DiskSpace disk(EvictionSignal signal) {
        return sensors.diskOf(DiskSurvey.folderOf(signal, context));
    }

    private void measureStalls(Eviction config, Moment now) {
        contention.forEach((resource, gauge) -> {
            int threshold = config.contentionPercent().getOrDefault(resource, 100);
            Contention.Averages stall = gauge.measure(threshold, this::members, now);
            if (stall.avg10() > threshold && stall.avg60() > threshold) {
                contended.put(
                        NodeCondition.of(resource),
                        "work waited for " + resource.name().toLowerCase(Locale.ROOT) + " " + Math.round(stall.avg60())
                                + "% of the last minute, above the threshold of " + threshold + "%");
            } else if (stall.avg60() < threshold) {
                contended.remove(NodeCondition.of(resource));
            }
        });
        boolean stalled = config.memoryStall()
                .filter(rule ->
                        fullStall.measure(rule.percent(), this::members, now).avg10() > rule.percent())
                .isPresent();
        stalledSince = stalled ? stalledSince.or(() -> Optional.of(now)) : Optional.empty();
        stallCause = config.memoryStall()
                .filter(rule ->
                        stalled && !now.isBefore(stalledSince.orElseThrow().plus(rule.lasting())))
                .map(rule -> "All work stalled on memory for more than " + rule.percent() + "% of "
                        + GoDuration.format(rule.lasting()));
        memoryWithCache =
                config.memoryStall().flatMap(rule -> sensors.machineMemory()).map(MemoryUse::levelWithCache);
    }

    private List<Contention.Member> members() {
        return store.all().stream()
                .filter(entry -> entry.state().hasInstances())
                .map(entry -> new Contention.Member(entry.cgroup(), entry.plan().limitsIo()))
                .toList();
    }

    private void publish(Eviction config, Moment now) {
        Set<NodeCondition> watched = EnumSet.range(NodeCondition.MEMORY_PRESSURE, NodeCondition.PID_PRESSURE);
        contention.keySet().forEach(resource -> watched.add(NodeCondition.of(resource)));
        Map<NodeCondition, String> causes = new EnumMap<>(contended);
        for (ThresholdState state : thresholds.values()) {
            if (state.isDue() || state.showsPressure(config.transition(), now)) {
                causes.computeIfAbsent(NodeCondition.of(state.rule().signal()), it -> state.describe());
            }
        }
        stallCause.ifPresent(cause -> causes.putIfAbsent(NodeCondition.MEMORY_PRESSURE, cause));
        Set<NodeCondition> before = store.pressure().holding();
        store.setPressure(store.pressure().next(watched, causes, thresholds(), now));
        Set<NodeCondition> after = store.pressure().holding();
        for (NodeCondition condition : NodeCondition.values()) {
            if (after.contains(condition) && !before.contains(condition)) {
                deps.warning(condition.eventReason(true), condition + ": " + causes.get(condition));
            } else if (before.contains(condition) && !after.contains(condition)) {
                deps.events().normal(deps.events().node(), condition.eventReason(false), condition + " is over");
            }
        }
    }

    /** Those that can be measured here. */
    List<ThresholdState> thresholds() {
        return thresholds.values().stream()
                .filter(state -> state.level().capacity() > 0)
                .toList();
    }

    /** Memory first, and a hard threshold before a soft one. */
    List<ThresholdState> due() {
        return thresholds().stream()
                .filter(ThresholdState::isDue)
                .sorted(Comparator.comparing(ThresholdState::isAboutDisk)
                        .thenComparing(state -> !state.rule().isHard())
                        .thenComparing(state -> state.rule().signal()))
                .toList();
    }

    boolean watchesMemory() {
        return thresholds.keySet().stream()
                .anyMatch(rule -> NodeCondition.of(rule.signal()) == NodeCondition.MEMORY_PRESSURE);
    }

    /** Empty unless pods are to be evicted for stalls. */
    Optional<Margin> stallMargin() {
        return memoryWithCache.map(level -> Margin.ofStall(level, stallCause.isPresent()));
    }

    Optional<String> stallCause() {
        return stallCause;
    }

    /** The count starts again once the average has had time to fall. */
    void evictedForStall(Moment now) {
        stalledSince = Optional.of(now.plus(STALL_ECHO));
        stallCause = Optional.empty();
    }
}

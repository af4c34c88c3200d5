package io.cglet.agent.pods;

import io.cglet.agent.managers.eviction.Contention;
import io.cglet.agent.managers.eviction.MemoryUse;
import io.cglet.agent.managers.eviction.Sensors;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.config.Eviction;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.eviction.Alarm;
import io.cglet.agent.policy.eviction.Level;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.cgroupfs.Bytes;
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
final class PressureWatch {
    /** How often the kernel updates its averages. */
    private static final Duration STALL_PERIOD = Duration.ofSeconds(2);

    /** How long a ten-second average goes on showing a stall that has ended. */
    private static final Duration STALL_ECHO = Duration.ofSeconds(20);

    private static final Duration IDLE_PERIOD = Duration.ofMinutes(1);

    /** A look that is nearly due is taken along with another, so that the loop wakes once for both. */
    private record NextLook(Moment earliest, Moment latest) {
        static NextLook by(Moment latest, Moment now) {
            return new NextLook(now.plus(latest.since(now).multipliedBy(3).dividedBy(4)), latest);
        }
    }

    private final Surroundings world;
    private final PodTable table;
    private final Sensors sensors;
    private final CacheRelief relief;
    private final Map<Eviction.Rule, Alarm> alarms = new LinkedHashMap<>();
    private final Map<Alarm, NextLook> nextLooks = new HashMap<>();
    private final Map<Pressure.Resource, Contention> contention = new EnumMap<>(Pressure.Resource.class);
    private final Map<NodeCondition, String> contended = new EnumMap<>(NodeCondition.class);
    private final Contention fullStall;
    private Optional<Moment> stalledSince = Optional.empty();
    /** Present from when a stall has lasted long enough until it ends or a pod goes for it. */
    private Optional<String> stallCause = Optional.empty();

    private Optional<Level> memoryWithCache = Optional.empty();
    private Moment nextStallLook;

    PressureWatch(Surroundings world, PodTable table) {
        this.world = world;
        this.table = table;
        this.sensors = world.sensors();
        this.relief = new CacheRelief(world, table);
        this.fullStall = new Contention(sensors, world.subtree().root(), Pressure.Resource.MEMORY, Pressure::full);
        this.nextStallLook = world.clock().now();
    }

    /** A threshold that a new configuration still has keeps its state. */
    void configure() {
        NodeConfig config = table.policy.config();
        List<Eviction.Rule> rules = new ArrayList<>();
        for (Eviction.Rule rule : config.eviction().rules()) {
            if (rule.stated() || world.evictsByDefault()) {
                rules.add(rule);
                if (rule.signal() == EvictionSignal.MEMORY
                        && rule.isHard()
                        && config.reservations().enforced()) {
                    rules.add(rule.on(EvictionSignal.ALLOCATABLE_MEMORY));
                }
            }
        }
        alarms.keySet().retainAll(rules);
        rules.forEach(rule -> alarms.computeIfAbsent(rule, Alarm::new));
        lookAgain();
        contention.clear();
        stallCause = Optional.empty();
        memoryWithCache = Optional.empty();
        for (Pressure.Resource resource : config.eviction().contentionPercent().keySet()) {
            contention.put(resource, new Contention(sensors, world.subtree().root(), resource, Pressure::some));
        }
        if ((!contention.isEmpty() || config.eviction().memoryStall().isPresent()) && !fullStall.isMeasurable()) {
            String message = "This kernel reports no stalls, so cglet.contention and cglet.evictOnMemoryStall have no"
                    + " effect; boot it with psi=1";
            world.events().warning(world.events().node(), "ConfigWarning", message);
        }
    }

    /** Makes the next look measure everything. */
    void lookAgain() {
        nextLooks.clear();
    }

    /** Takes the measurements that are due, and says when the next is. */
    Moment look(Moment now) {
        long cpus = Math.max(1, table.policy.capacity().cpuMillis().orElse(0) / 1000);
        Moment next = now.plus(IDLE_PERIOD);
        for (Alarm alarm : alarms.values()) {
            NextLook look = nextLooks.get(alarm);
            if (look == null || !now.isBefore(look.earliest())) {
                Optional<Level> level = level(alarm.rule(), now).filter(it -> it.capacity() > 0);
                alarm.update(level.orElse(new Level(Long.MAX_VALUE, 0)), now);
                look = NextLook.by(alarm.nextLook(now, cpus), now);
                nextLooks.put(alarm, look);
            }
            next = Moment.earlier(next, look.latest());
        }
        Eviction config = table.policy.config().eviction();
        if (!contention.isEmpty() || config.memoryStall().isPresent()) {
            if (!now.isBefore(nextStallLook)) {
                nextStallLook = now.plus(STALL_PERIOD);
                measureStalls(config, now);
            }
            next = Moment.earlier(next, nextStallLook);
        }
        publish(config, now);
        return next;
    }

    private Optional<Level> level(Eviction.Rule rule, Moment now) {
        NodeResources usable = table.policy.capacity().unreserved(table.policy.config());
        CgroupPath root = world.subtree().root();
        return switch (rule.signal()) {
            case MEMORY -> sensors.machineMemory().map(use -> relief.level(use, rule, now));
            case ALLOCATABLE_MEMORY -> {
                Hardware hardware = table.policy.capacity().hardware();
                // Where huge pages count toward the root's limit, pods may claim their whole pool at any moment.
                long pools = hardware.hugePagesCountAsMemory()
                        ? hardware.pools().values().stream()
                                .mapToLong(Bytes::value)
                                .sum()
                        : 0;
                long capacity = Math.max(0, usable.memoryBytes().orElse(0) - pools);
                // Before the first pass the root counts no memory, and holds none.
                MemoryUse use = MemoryUse.of(sensors.pods(), root, capacity).orElse(new MemoryUse(capacity, 0, 0));
                yield Optional.of(relief.level(use, rule, now));
            }
            case PIDS -> {
                long ceiling = usable.pids().orElse(Long.MAX_VALUE);
                long forPods = ceiling - sensors.pods().tasks(root).orElse(0);
                yield sensors.machineTasks()
                        .map(all -> new Level(Math.min(all.available(), forPods), Math.min(all.capacity(), ceiling)));
            }
            case NODE_SPACE, IMAGE_SPACE -> Optional.of(Level.ofBytes(disk(rule.signal())));
            case NODE_INODES, IMAGE_INODES -> Optional.of(Level.ofInodes(disk(rule.signal())));
        };
    }

    private DiskSpace disk(EvictionSignal signal) {
        return sensors.diskOf(DiskSurvey.folderOf(signal, world));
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
                .filter(rule -> stalledSince
                        .filter(at -> !now.isBefore(at.plus(rule.lasting())))
                        .isPresent())
                .map(rule -> "All work stalled on memory for more than " + rule.percent() + "% of "
                        + GoDuration.format(rule.lasting()));
        memoryWithCache =
                config.memoryStall().flatMap(rule -> sensors.machineMemory()).map(MemoryUse::levelWithCache);
    }

    private List<Contention.Member> members() {
        return table.all().stream()
                .filter(entry -> entry.state.hasInstances())
                .map(entry -> new Contention.Member(entry.cgroup, entry.plan.limitsIo()))
                .toList();
    }

    private void publish(Eviction config, Moment now) {
        Set<NodeCondition> watched = EnumSet.range(NodeCondition.MEMORY_PRESSURE, NodeCondition.PID_PRESSURE);
        contention.keySet().forEach(resource -> watched.add(NodeCondition.of(resource)));
        Map<NodeCondition, String> causes = new EnumMap<>(contended);
        alarms.values().stream()
                .filter(alarm -> alarm.isDue() || alarm.showsPressure(config.transition(), now))
                .forEach(alarm ->
                        causes.computeIfAbsent(NodeCondition.of(alarm.rule().signal()), it -> alarm.describe()));
        stallCause.ifPresent(cause -> causes.putIfAbsent(NodeCondition.MEMORY_PRESSURE, cause));
        Set<NodeCondition> before = table.pressure.holding();
        table.pressure = table.pressure.next(watched, causes, alarms(), now);
        Set<NodeCondition> after = table.pressure.holding();
        for (NodeCondition condition : NodeCondition.values()) {
            if (after.contains(condition) && !before.contains(condition)) {
                world.events()
                        .warning(
                                world.events().node(),
                                condition.eventReason(true),
                                condition + ": " + causes.get(condition));
            } else if (before.contains(condition) && !after.contains(condition)) {
                world.events().normal(world.events().node(), condition.eventReason(false), condition + " is over");
            }
        }
        table.roomChanged |= !before.equals(after);
    }

    /** Those that can be measured here. */
    List<Alarm> alarms() {
        return alarms.values().stream()
                .filter(alarm -> alarm.level().capacity() > 0)
                .toList();
    }

    /** Memory first, and a hard threshold before a soft one. */
    List<Alarm> due() {
        return alarms().stream()
                .filter(Alarm::isDue)
                .sorted(Comparator.comparing(Alarm::isAboutDisk)
                        .thenComparing(alarm -> !alarm.rule().isHard())
                        .thenComparing(alarm -> alarm.rule().signal()))
                .toList();
    }

    boolean watchesMemory() {
        return alarms.keySet().stream()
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

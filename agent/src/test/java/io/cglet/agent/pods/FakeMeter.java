package io.cglet.agent.pods;

import io.cglet.agent.managers.adjust.Meter;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.adjust.Activity;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads memory from the simulated kernel. Time, IO and history are what a test says they are. */
public final class FakeMeter implements Meter {
    /** What a cgroup does in each second, given its name. */
    public record Load(Map<Pressure.Resource, Double> stalls, double cpus, long iops) {
        public static final Load IDLE = new Load(Map.of(), 0, 0);
    }

    static final BlockDevice DISK = new BlockDevice(8, 0);

    /** It is asked again for each reading, so a load can depend on the limits of the moment. */
    public final Map<CgroupPath, Supplier<Load>> loads = new HashMap<>();

    boolean reportsStalls = true;
    Predicate<CgroupPath> hitsMemoryLimit = any -> false;
    int readings;
    public Supplier<List<Recommendation>> recommendations = List::of;

    private final Clock clock;
    private final Supplier<SimulatedKernel> kernel;
    private final Map<CgroupPath, Map<Object, Double>> totals = new HashMap<>();
    private Moment countedUntil;

    public FakeMeter(Clock clock, Supplier<SimulatedKernel> kernel) {
        this.clock = clock;
        this.kernel = kernel;
        this.countedUntil = clock.now();
    }

    @Override
    public boolean canReclaim() {
        return true;
    }

    @Override
    public boolean reportsStalls() {
        return reportsStalls;
    }

    private void count() {
        double seconds = (double) clock.now().since(countedUntil).toMillis() / 1000;
        countedUntil = clock.now();
        loads.forEach((cgroup, source) -> {
            Load load = source.get();
            Map<Object, Double> rates = new HashMap<>(load.stalls());
            rates.putAll(Map.of("cpu", load.cpus(), "io", (double) load.iops()));
            rates.forEach((name, rate) ->
                    totals.computeIfAbsent(cgroup, any -> new HashMap<>()).merge(name, rate * seconds, Double::sum));
        });
    }

    private double total(CgroupPath cgroup, Object name) {
        return totals.entrySet().stream()
                .filter(it -> it.getKey().startsWith(cgroup))
                .mapToDouble(it -> it.getValue().getOrDefault(name, 0.0))
                .sum();
    }

    private Duration time(CgroupPath cgroup, Object name) {
        return Duration.ofNanos(Math.round(1e9 * total(cgroup, name)));
    }

    @Override
    public Optional<Activity> activity(CgroupPath cgroup, List<CgroupPath> below) {
        readings++;
        count();
        long operations = Math.round(total(cgroup, "io"));
        return kernel.get()
                .reader()
                .memory(cgroup)
                .map(memory -> new Activity(
                        Duration.ZERO,
                        Stream.of(Pressure.Resource.values())
                                .collect(Collectors.toMap(it -> it, it -> time(cgroup, it))),
                        time(cgroup, "cpu"),
                        Duration.ZERO,
                        Map.of(DISK, new Activity.Io(4096 * operations, operations)),
                        memory.anon().value(),
                        memory.file().value(),
                        0,
                        hitsMemoryLimit.test(cgroup) ? readings : 0));
    }

    @Override
    public List<Recommendation> recommendations(Set<NamespacedName> pods) {
        return recommendations.get();
    }
}

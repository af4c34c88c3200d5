package io.cglet.agent.inspect;

import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupLimits;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * A cgroup, watched for a short time.
 *
 * @param cpuWait how much of that time it was ready to run without a CPU
 * @param neighbours its siblings that have tasks
 * @param setBy the policy or the annotation, for the settings that cglet holds in another owner's cgroup
 */
record Observation(
        CgroupIdentity identity,
        CgroupLimits limits,
        Limit memoryMin,
        CgroupStats before,
        CgroupStats after,
        Duration elapsed,
        Duration cpuWait,
        List<Neighbour> neighbours,
        Map<Setting, String> setBy) {

    /** A sibling, what it used in the same time, and the workload in it that used most. */
    record Neighbour(CgroupIdentity identity, OptionalLong weight, long cpuMillis, CgroupIdentity busiest) {}

    String name() {
        return identity.kind() == CgroupIdentity.Kind.MACHINE ? "the machine" : identity.fullName();
    }

    /** Where a user changes this setting, to end a sentence that starts "raise". */
    String source(Setting setting) {
        return setBy.containsKey(setting)
                ? "the " + setting.label() + " in " + setBy.get(setting)
                : SettingSources.of(setting, identity);
    }

    /** A diagnosis whose cause lies in this cgroup. */
    Diagnosis diagnosis(Diagnosis.Code code, String summary, List<String> evidence, String remedy) {
        return new Diagnosis(code, name(), summary, evidence, remedy);
    }

    Optional<MemoryStats> memory() {
        return after.memory();
    }

    Limit memoryMax() {
        return limits.memoryMax();
    }

    Optional<Rates> rates() {
        return Rates.between(before.cpu(), after.cpu(), before.totalIo(), after.totalIo(), elapsed);
    }

    long cpuMillis() {
        return rates().map(Rates::cpuMillis).orElse(0L);
    }

    /** How far a counter rose. */
    <T> long rise(Function<CgroupStats, Optional<T>> part, ToLongFunction<T> counter) {
        Optional<T> first = part.apply(before);
        Optional<T> second = part.apply(after);
        return first.isEmpty() || second.isEmpty()
                ? 0
                : Math.max(0, counter.applyAsLong(second.get()) - counter.applyAsLong(first.get()));
    }

    /** The share of the time in which some task waited for the resource; zero without pressure figures. */
    double stalled(Pressure.Resource resource) {
        long nanos = rise(
                stats -> Optional.ofNullable(stats.pressure().get(resource)),
                pressure -> pressure.some().total().toNanos());
        return Math.min(1, Rates.share(Duration.ofNanos(nanos), elapsed));
    }

    String window() {
        return Units.decimal((double) elapsed.toMillis() / 1000) + "s";
    }
}

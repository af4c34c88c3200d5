package io.cglet.agent.inspect;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.Machine;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.LongFunction;

/** The value that really holds for a cgroup, given its ancestors and siblings. Pure. */
record EffectiveValues(Snapshot snapshot) {
    /** In words, and the ancestor that binds if the cgroup's own value does not. */
    record Effect(String text, Optional<CgroupIdentity> boundBy) {}

    Optional<Effect> of(Setting setting) {
        Machine machine = snapshot.machine();
        return switch (setting) {
            case CPU_WEIGHT -> share();
            case CPU_QUOTA ->
                Optional.of(
                        effectiveLimit(it -> it.limits().cpu().millis(), snapshot.machineMillis(), Units::millicores));
            case MEMORY_MAX ->
                Optional.of(
                        effectiveLimit(Observation::memoryMax, machine.memory().value(), Units::bytes));
            case MEMORY_HIGH ->
                snapshot.tightest(it -> it.limits().memoryHigh())
                        .map(it ->
                                effect(it, Units.bytes(it.limits().memoryHigh().orElse(0))));
            case MEMORY_MIN -> effectiveMin();
            case SWAP_MAX ->
                Optional.of(
                        machine.swap().value() == 0
                                ? new Effect("none: the machine has no swap", Optional.empty())
                                : effectiveLimit(
                                        it -> it.limits().swapMax(),
                                        machine.swap().value(),
                                        Units::bytes));
            case PIDS_MAX ->
                Optional.of(effectiveLimit(it -> it.limits().pidsMax(), machine.pidLimit(), Long::toString));
            case IO_MAX -> io();
            default -> Optional.empty();
        };
    }

    private Effect effectiveLimit(Function<Observation, Limit> limit, long ofMachine, LongFunction<String> format) {
        return snapshot.tightest(limit)
                .filter(it -> limit.apply(it).orElse(0) <= ofMachine)
                .map(it -> effect(it, format.apply(limit.apply(it).orElse(0))))
                .orElseGet(() -> new Effect(
                        format.apply(ofMachine) + ", all that the machine has",
                        Optional.of(CgroupIdentity.plain(
                                CgroupPath.ROOT, CgroupIdentity.Kind.MACHINE, CgroupIdentity.Manager.UNKNOWN, "/"))));
    }

    private Effect effect(Observation binding, String amount) {
        return binding.equals(snapshot.subject())
                ? new Effect(amount, Optional.empty())
                : new Effect(
                        amount + ", bound by " + binding.name() + " and shared with every cgroup below it",
                        Optional.of(binding.identity()));
    }

    /** At each level, a cgroup gets its weight's share among the siblings that have tasks. */
    private Optional<Effect> share() {
        double millis = (double) snapshot.machineMillis();
        for (int i = snapshot.chain().size() - 1; i >= 0; i--) {
            Observation level = snapshot.chain().get(i);
            long own = level.limits().cpu().weight().orElse(0);
            long others = level.neighbours().stream()
                    .mapToLong(it -> it.weight().orElse(0))
                    .sum();
            millis = Math.min(own > 0 ? millis * (double) own / (double) (own + others) : millis, (double)
                    level.limits().cpu().millis().orElse(Long.MAX_VALUE));
        }
        return snapshot.subject().limits().cpu().weight().isEmpty()
                ? Optional.empty()
                : Optional.of(new Effect(
                        (millis < 1 ? "under 1m" : "about " + Units.millicores(Math.round(millis)))
                                + " when every neighbour is busy",
                        Optional.empty()));
    }

    /** Protection reaches no further than each ancestor's, the root excepted. */
    private Optional<Effect> effectiveMin() {
        return snapshot.subject().memoryMin().orElse(1) == 0
                ? Optional.empty()
                : snapshot.chain().stream()
                        .filter(it -> !it.identity().path().isRoot())
                        .min(Comparator.comparing(Observation::memoryMin))
                        .map(it -> effect(
                                it,
                                Units.bytes(it.memoryMin()
                                        .orElse(snapshot.machine().memory().value()))));
    }

    private Optional<Effect> io() {
        List<String> parts = new ArrayList<>();
        Optional<CgroupIdentity> boundBy = Optional.empty();
        for (BlockDevice disk : new TreeSet<>(snapshot.diskNames().keySet())) {
            for (IoRate rate : IoRate.values()) {
                Function<Observation, Limit> limit =
                        it -> rate.limit(it.limits().io().getOrDefault(disk, IoLimit.UNLIMITED));
                Optional<Effect> effect = snapshot.ioChain().stream()
                        .filter(it -> !limit.apply(it).isUnlimited())
                        .min(Comparator.comparing(limit))
                        .map(it ->
                                effect(it, rate.describe(limit.apply(it).orElse(0)) + " on " + snapshot.nameOf(disk)));
                effect.ifPresent(it -> parts.add(it.text()));
                boundBy = boundBy.or(() -> effect.flatMap(Effect::boundBy));
            }
        }
        return parts.isEmpty() ? Optional.empty() : Optional.of(new Effect(String.join("; ", parts), boundBy));
    }
}

package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.CpuLimits;
import io.cglet.cgroupfs.stats.CpuStats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Why a workload gets less CPU than it wants: a quota, or other workloads. */
final class CpuDiagnoses {
    private static final double THROTTLED_SHARE = 0.2;
    private static final long FEWEST_THROTTLED_NOW = 2;

    /** Nearly every program is throttled for a few periods as it starts. */
    private static final long FEWEST_THROTTLED_EVER = 100;

    private static final double LOW_AVERAGE = 0.7;
    private static final double WAITING_SHARE = 0.25;
    private static final double BUSY_MACHINE = 0.8;

    /** Weights closer than this count as equal. */
    private static final double HEAVIER = 1.5;

    /** A neighbour that uses less than this crowds nobody out. */
    private static final long BUSY_NEIGHBOUR_MILLIS = 100;

    private CpuDiagnoses() {}

    static List<Diagnosis> of(Snapshot snapshot) {
        // An ancestor's throttling holds back only those below it that want to run.
        boolean wantsCpu = snapshot.subject().cpuMillis() > 0;
        Optional<Observation> throttled = snapshot.chain().stream()
                .filter(it -> isThrottledNow(it) && (wantsCpu || it.equals(snapshot.subject())))
                .findFirst();
        if (throttled.isPresent()) {
            // Being throttled counts as waiting, so the wait would say nothing of neighbours.
            return List.of(throttledNow(throttled.get(), snapshot));
        }
        List<Diagnosis> found = new ArrayList<>();
        snapshot.chain().stream()
                .filter(it -> it.equals(snapshot.subject()) || it.identity().kind() == CgroupIdentity.Kind.POD)
                .flatMap(it -> throttledBefore(it).stream())
                .findFirst()
                .ifPresent(found::add);
        contention(snapshot).ifPresent(found::add);
        return found;
    }

    private static boolean isThrottledNow(Observation it) {
        long throttled = it.rise(CgroupStats::cpu, CpuStats::throttledPeriods);
        return !it.limits().cpu().quotaMicros().isUnlimited()
                && throttled >= FEWEST_THROTTLED_NOW
                && throttled >= THROTTLED_SHARE * (double) it.rise(CgroupStats::cpu, CpuStats::periods);
    }

    private static Diagnosis throttledNow(Observation it, Snapshot snapshot) {
        long limit = it.limits().cpu().millis().orElse(0);
        long periods = it.rise(CgroupStats::cpu, CpuStats::periods);
        List<String> evidence = new ArrayList<>();
        evidence.add("throttled in " + it.rise(CgroupStats::cpu, CpuStats::throttledPeriods) + " of the " + periods
                + " periods in which it ran, in the last " + it.window());
        evidence.add("used " + Units.millicores(it.cpuMillis()) + " on average, of a limit of "
                + Units.millicores(limit) + ": " + quota(it));
        if (!it.equals(snapshot.subject())) {
            evidence.add(snapshot.subject().name() + " shares that limit, and used "
                    + Units.millicores(snapshot.subject().cpuMillis()));
        }
        if (it.cpuMillis() < LOW_AVERAGE * (double) limit) {
            String summary = "is throttled despite low average use: short bursts exhaust its CFS quota";
            return it.diagnosis(Code.THROTTLED_IN_BURSTS, summary, evidence, burstRemedy(it));
        }
        String summary = "wants more CPU than its limit of " + Units.millicores(limit);
        String remedy = "Raise or remove " + it.source(Setting.CPU_QUOTA) + ".";
        return it.diagnosis(Code.CPU_LIMIT_REACHED, summary, evidence, remedy);
    }

    /** Bursts that are rarer than the time for which it was watched. */
    private static Optional<Diagnosis> throttledBefore(Observation it) {
        long limit = it.limits().cpu().millis().orElse(0);
        return it.after()
                .cpu()
                .filter(cpu -> it.cpuMillis() < LOW_AVERAGE * (double) limit
                        && cpu.throttledPeriods() >= FEWEST_THROTTLED_EVER
                        && cpu.throttledPeriods() >= THROTTLED_SHARE * (double) cpu.periods())
                .map(cpu -> it.diagnosis(
                        Code.THROTTLED_IN_BURSTS,
                        "has often been throttled, though it uses little now",
                        List.of(
                                "throttled in " + cpu.throttledPeriods() + " of the " + cpu.periods()
                                        + " periods in which it has run, for " + Units.age(cpu.throttled()) + " in all",
                                "used " + Units.millicores(it.cpuMillis()) + " in the last " + it.window()
                                        + ", of a limit of " + Units.millicores(limit) + ": " + quota(it)),
                        burstRemedy(it)));
    }

    private static String quota(Observation it) {
        CpuLimits cpu = it.limits().cpu();
        return Units.decimal((double) cpu.quotaMicros().orElse(0) / 1000) + "ms of CPU time in each "
                + Units.decimal((double) cpu.periodMicros() / 1000) + "ms";
    }

    private static String burstRemedy(Observation it) {
        return "Raise or remove " + it.source(Setting.CPU_QUOTA)
                + ", or run fewer threads at once."
                + (it.identity().manager() == CgroupIdentity.Manager.CGLET
                        ? " " + PodAnnotations.CPU_BURST + " lets it save unused quota for the next burst."
                        : "");
    }

    private static Optional<Diagnosis> contention(Snapshot snapshot) {
        Observation subject = snapshot.subject();
        double waiting = Math.min(1, Rates.share(subject.cpuWait(), subject.elapsed()));
        long machineUse = machineUseMillis(snapshot);
        if (waiting < WAITING_SHARE || machineUse < BUSY_MACHINE * (double) snapshot.machineMillis()) {
            return Optional.empty();
        }
        List<String> evidence = new ArrayList<>();
        evidence.add("waited for a CPU " + Units.percent(waiting) + " of the last " + subject.window()
                + " without being throttled, and used " + Units.millicores(subject.cpuMillis()));
        evidence.add("the machine used " + Units.millicores(Math.min(machineUse, snapshot.machineMillis())) + " of its "
                + Units.count(snapshot.machine().onlineCpus(), "CPU"));
        Optional<Contention> worst = snapshot.chain().stream()
                .flatMap(level -> level.neighbours().stream().map(neighbour -> new Contention(level, neighbour)))
                .filter(Contention::isOutweighed)
                .max(Comparator.comparingDouble(Contention::usageRatio));
        if (worst.isEmpty()) {
            return Optional.of(subject.diagnosis(
                    Code.CPU_CONTENDED,
                    "waits for a CPU, because the machine has more work than CPUs",
                    evidence,
                    subject.identity().path().isRoot()
                            ? "Move work to another machine; cglet top shows what uses most."
                            : "Raise " + subject.source(Setting.CPU_WEIGHT) + ", or move work to another machine."));
        }
        Observation level = worst.get().level();
        Observation.Neighbour neighbour = worst.get().neighbour();
        evidence.add(neighbour.identity().fullName() + " has weight "
                + neighbour.weight().orElse(0) + " and used " + Units.millicores(neighbour.cpuMillis()));
        evidence.add("its sibling " + level.name() + " has weight "
                + level.limits().cpu().weight().orElse(0) + " and used " + Units.millicores(level.cpuMillis()));
        boolean outsideOwnReach =
                level.identity().pod().isEmpty() && level.identity().kind() != CgroupIdentity.Kind.TIER;
        return Optional.of(subject.diagnosis(
                Code.OUTWEIGHED,
                "is outweighed by " + neighbour.busiest().fullName(),
                evidence,
                "Raise " + (outsideOwnReach ? level : subject).source(Setting.CPU_WEIGHT) + ", or give "
                        + neighbour.busiest().fullName() + " a CPU limit."));
    }

    /** The root's time is sampled at timer ticks, which a virtual machine can miss. That of its children is exact. */
    private static long machineUseMillis(Snapshot snapshot) {
        List<Observation> chain = snapshot.chain();
        Observation branch = chain.get(Math.max(0, chain.size() - 2));
        long ofChildren = branch.cpuMillis()
                + branch.neighbours().stream()
                        .mapToLong(Observation.Neighbour::cpuMillis)
                        .sum();
        return Math.max(chain.get(chain.size() - 1).cpuMillis(), ofChildren);
    }

    /** Weights count only among siblings, so the contention may be an ancestor's. */
    private record Contention(Observation level, Observation.Neighbour neighbour) {
        /** The contention that costs it most is the one to report, however much is used in another. */
        double usageRatio() {
            return (double) neighbour.cpuMillis() / (double) Math.max(1, level.cpuMillis());
        }

        boolean isOutweighed() {
            OptionalLong own = level.limits().cpu().weight();
            return own.isPresent()
                    && (double) neighbour.weight().orElse(0) >= HEAVIER * (double) own.getAsLong()
                    && neighbour.cpuMillis() >= Math.max(BUSY_NEIGHBOUR_MILLIS, level.cpuMillis());
        }
    }
}

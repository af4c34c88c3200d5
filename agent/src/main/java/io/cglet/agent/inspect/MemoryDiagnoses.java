package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a workload's memory is, and what its limits do about it. */
final class MemoryDiagnoses {
    private static final double FULL = 0.75;
    private static final double NEAR_KILL = 0.9;

    /** Pages read back each second: a megabyte's worth where they are 4 KiB. */
    private static final long THRASHING_PAGES = 256;

    private MemoryDiagnoses() {}

    static List<Diagnosis> of(Snapshot snapshot) {
        Observation subject = snapshot.subject();
        if (subject.memory().isEmpty()) {
            return List.of();
        }
        List<Diagnosis> found = new ArrayList<>();
        snapshot.nearest(it -> nearKill(it, snapshot)).ifPresent(found::add);
        snapshot.nearest(it -> heldByHigh(it, snapshot)).ifPresent(found::add);
        List<Observation> full =
                snapshot.chain().stream().filter(it -> isFull(it, snapshot)).toList();
        // Of a container and a pod with the same limit, either may be the one that reaches it.
        full.stream()
                .flatMap(it -> thrashing(it, subject).stream())
                .findFirst()
                .or(() -> full.stream().findFirst().map(MemoryDiagnoses::composition))
                .ifPresent(found::add);
        killed(snapshot).ifPresent(found::add);
        return found;
    }

    /** The cache of a machine, or of all its pods, grows to fill it. That says nothing about any one workload. */
    private static boolean isFull(Observation it, Snapshot snapshot) {
        boolean ownsIt = it.equals(snapshot.subject())
                || it.identity().pod().isPresent()
                || it.identity().container().isPresent()
                || it.identity().kind() == CgroupIdentity.Kind.UNIT;
        long limit = it.memoryMax().orElse(Long.MAX_VALUE);
        return ownsIt
                && it.memory()
                        .filter(memory -> memory.usage().value() >= FULL * (double) limit)
                        .isPresent();
    }

    private static Optional<Diagnosis> nearKill(Observation it, Snapshot snapshot) {
        boolean machine = it.identity().path().isRoot() && it.memoryMax().isUnlimited();
        long limit = it.memoryMax().orElse(machine ? snapshot.machine().memory().value() : Long.MAX_VALUE);
        if (it.memory().isEmpty()) {
            return Optional.empty();
        }
        MemoryBreakdown parts = MemoryBreakdown.of(it.memory().get());
        long freeSwap = Math.min(freeSwap(snapshot), parts.heap() + parts.tmpfs());
        if (parts.held() - freeSwap < NEAR_KILL * (double) limit) {
            return Optional.empty();
        }
        List<String> evidence = new ArrayList<>();
        evidence.add(Units.bytes(parts.held()) + " of " + Units.bytes(limit)
                + " cannot be reclaimed, and no swap is available for it");
        evidence.add(parts.toString());
        if (!it.equals(snapshot.subject())) {
            long own = MemoryBreakdown.of(snapshot.subject().memory().orElseThrow())
                    .held();
            evidence.add(snapshot.subject().name() + " is under that limit, and holds " + Units.bytes(own));
        }
        return Optional.of(it.diagnosis(
                Code.NEAR_OOM_KILL,
                "is " + Units.bytes(Math.max(0, limit - parts.held())) + " from an OOM kill",
                evidence,
                machine
                        ? "Stop or move a workload; cglet top --sort memory shows the largest."
                        : "Raise " + it.source(Setting.MEMORY_MAX) + ", or make it use less."));
    }

    /** How much more the subject could move to swap. */
    private static long freeSwap(Snapshot snapshot) {
        Limit machine = Limit.of(snapshot.machine().swap());
        long free = Long.MAX_VALUE;
        for (Observation it : snapshot.chain()) {
            long used = it.memory().map(memory -> memory.swap().value()).orElse(0L);
            free = Math.min(free, it.limits().swapMax().min(machine).orElse(0) - used);
        }
        return Math.max(0, free);
    }

    private static Optional<Diagnosis> heldByHigh(Observation it, Snapshot snapshot) {
        long times = it.rise(CgroupStats::memory, memory -> memory.events().high());
        long high = it.limits().memoryHigh().orElse(Long.MAX_VALUE);
        // The count includes descendants, so it is this cgroup's own only if it is at its own threshold.
        return it.memory()
                .filter(memory -> times > 0 && memory.usage().value() >= NEAR_KILL * (double) high)
                .map(memory -> it.diagnosis(
                        Code.HELD_BY_MEMORY_HIGH,
                        "is slowed down for using more than " + Units.bytes(high) + " of memory",
                        List.of(
                                "forced into reclaim " + Units.count(times, "time") + " in the last " + it.window()
                                        + "; "
                                        + snapshot.subject().name() + " waited for memory "
                                        + Units.percent(snapshot.subject().stalled(Pressure.Resource.MEMORY))
                                        + " of that time",
                                MemoryBreakdown.of(memory).toString()),
                        "Raise " + it.source(Setting.MEMORY_HIGH) + ", or make it use less."));
    }

    private static Optional<Diagnosis> thrashing(Observation full, Observation subject) {
        long pages = Math.max(
                subject.rise(CgroupStats::memory, MemoryStats::refaults),
                subject.rise(CgroupStats::memory, MemoryStats::majorFaults));
        if (Rates.perSecond(pages, subject.elapsed()) < THRASHING_PAGES
                || full.rise(CgroupStats::memory, memory -> memory.events().max()) == 0) {
            return Optional.empty();
        }
        return Optional.of(full.diagnosis(
                Code.THRASHING,
                "keeps reading back pages that its memory limit evicted",
                List.of(pages + " pages came back from disk in the last " + subject.window(), fullness(full)),
                "Raise " + full.source(Setting.MEMORY_MAX) + " until its working set fits."));
    }

    private static String fullness(Observation it) {
        MemoryStats memory = it.memory().orElseThrow();
        return "uses " + Units.bytes(memory.usage().value()) + " of "
                + Units.bytes(it.memoryMax().orElse(0)) + ": " + MemoryBreakdown.of(memory);
    }

    private static Diagnosis composition(Observation it) {
        MemoryBreakdown parts = MemoryBreakdown.of(it.memory().orElseThrow());
        long most = Math.max(Math.max(parts.heap(), parts.tmpfs()), Math.max(parts.kernel(), parts.cache()));
        List<String> evidence = List.of(fullness(it));
        String raise = "raise " + it.source(Setting.MEMORY_MAX) + ".";
        if (most == parts.heap()) {
            return it.diagnosis(
                    Code.MEMORY_IS_HEAP,
                    "fills its memory mostly with heap, which only the program can free",
                    evidence,
                    "Look for a leak, lower the program's heap setting, or " + raise);
        }
        if (most == parts.tmpfs()) {
            return it.diagnosis(
                    Code.MEMORY_IS_TMPFS,
                    "fills its memory mostly with tmpfs files or shared memory, which outlive a process",
                    evidence,
                    "Delete its files in /dev/shm and other tmpfs mounts, keep them on disk, or " + raise);
        }
        if (most == parts.kernel()) {
            return it.diagnosis(
                    Code.MEMORY_IS_KERNEL,
                    "fills its memory mostly with kernel memory, which is in no process's RSS",
                    evidence,
                    "Look for very many threads, mappings, pipes, sockets or tmpfs files, or " + raise);
        }
        return it.diagnosis(
                Code.MEMORY_IS_CACHE,
                "uses most of its memory limit, but mainly for reclaimable cache",
                evidence,
                "None needed: the kernel drops cache before it kills anything.");
    }

    private static Optional<Diagnosis> killed(Snapshot snapshot) {
        Observation subject = snapshot.subject();
        MemoryStats memory = subject.memory().orElseThrow();
        long kills = memory.events().oomKills();
        if (kills == 0) {
            return Optional.empty();
        }
        List<String> evidence = new ArrayList<>(
                List.of("the kernel has counted " + Units.count(kills, "kill") + " here since the cgroup was made"));
        // A limit that was never reached killed nobody.
        Optional<Observation> reached = snapshot.chain().stream()
                .filter(it -> !it.memoryMax().isUnlimited()
                        && it.memory().filter(own -> own.events().max() > 0).isPresent())
                .findFirst();
        reached.ifPresent(it -> evidence.add(it.name() + " has reached its limit of "
                + Units.bytes(it.memoryMax().orElse(0))));
        return Optional.of(subject.diagnosis(
                Code.OOM_KILLED,
                "has lost " + Units.count(kills, "process") + " to the OOM killer",
                evidence,
                reached.map(it -> "Raise " + it.source(Setting.MEMORY_MAX) + ", or make it use less.")
                        .orElse("A child cgroup hit its limit, or the machine ran out of memory; see journalctl -k.")));
    }
}

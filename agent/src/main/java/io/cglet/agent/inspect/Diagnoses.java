package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.IoStats;
import io.cglet.cgroupfs.stats.PidsStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The diagnoses that follow from a cgroup's figures. Pure. */
final class Diagnoses {
    private static final double NEARLY_ALL = 0.9;

    /** The kernel lets IO through in slices, so a short look can fall well under the limit that holds it. */
    private static final double AT_IO_LIMIT = 0.7;

    private static final double WAITING_FOR_IO = 0.5;

    private Diagnoses() {}

    static List<Diagnosis> of(Scene scene) {
        List<Diagnosis> found = new ArrayList<>(CpuDiagnoses.of(scene));
        found.addAll(MemoryDiagnoses.of(scene));
        pids(scene).ifPresent(found::add);
        scene.ioChain().stream()
                .flatMap(it -> heldByIoLimit(it, scene).stream())
                .findFirst()
                .or(() -> waitingForIo(scene.subject()))
                .ifPresent(found::add);
        if (scene.frozen()) {
            found.add(new Diagnosis(
                    Code.FROZEN,
                    scene.subject().name(),
                    "is frozen, so none of its processes runs",
                    List.of("the kernel's freezer holds it or an ancestor"),
                    "Thaw it as it was frozen: systemctl thaw, docker unpause or podman unpause."));
        }
        return found;
    }

    private static Optional<Diagnosis> pids(Scene scene) {
        Optional<Observation> fullest = scene.chain().stream()
                .filter(it -> !it.limits().pidsMax().isUnlimited()
                        && it.after().pids().isPresent())
                .max(Comparator.comparingDouble(Diagnoses::pidsShare));
        if (fullest.isEmpty()) {
            return Optional.empty();
        }
        Observation it = fullest.get();
        // Kernels differ on whether the one that forked or the one with the limit counts a refusal.
        long refused = Math.max(refusals(scene.subject()), refusals(it));
        boolean full = pidsShare(it) >= NEARLY_ALL;
        if (!full && refused == 0) {
            return Optional.empty();
        }
        List<String> evidence = new ArrayList<>();
        evidence.add("has " + it.after().pids().orElseThrow().current() + " processes and threads, of a limit of "
                + it.limits().pidsMax());
        if (refused > 0) {
            evidence.add("the kernel has refused " + Units.count(refused, "fork") + " with EAGAIN");
        }
        return Optional.of(new Diagnosis(
                Code.OUT_OF_PIDS,
                it.name(),
                !full
                        ? "has run out of pids before"
                        : pidsShare(it) < 1 && refused == 0
                                ? "is nearly out of pids"
                                : "is out of pids, so it can start no process or thread",
                evidence,
                "Look for leaked threads or unreaped children, or raise " + Knobs.of(Setting.PIDS_MAX, it.occupant())
                        + "."));
    }

    private static double pidsShare(Observation it) {
        return (double) it.after().pids().map(PidsStats::current).orElse(0L)
                / (double) Math.max(1, it.limits().pidsMax().orElse(0));
    }

    private static long refusals(Observation it) {
        return it.after().pids().map(PidsStats::limitHits).orElse(0L);
    }

    private static Optional<Diagnosis> heldByIoLimit(Observation it, Scene scene) {
        List<String> evidence = new ArrayList<>();
        for (Map.Entry<BlockDevice, IoLimit> disk : it.limits().io().entrySet()) {
            Function<CgroupStats, Optional<IoStats>> counts =
                    stats -> Optional.of(stats.io().getOrDefault(disk.getKey(), IoStats.NONE));
            for (IoRate rate : IoRate.values()) {
                long used = Rates.perSecond(it.rise(counts, rate::count), it.elapsed());
                Limit limit = rate.limit(disk.getValue());
                if (used >= AT_IO_LIMIT * (double) limit.orElse(Long.MAX_VALUE)
                        && scene.subject().rise(counts, rate::count) > 0) {
                    evidence.add(rate.describe(used) + " on " + scene.nameOf(disk.getKey()) + " in the last "
                            + it.window() + ", of a limit of " + rate.amount(limit.orElse(0)));
                }
            }
        }
        if (evidence.isEmpty()) {
            return Optional.empty();
        }
        double stalled = scene.subject().stalled(Pressure.Resource.IO);
        if (stalled > 0) {
            evidence.add("waited for IO " + Units.percent(stalled) + " of that time");
        }
        return Optional.of(new Diagnosis(
                Code.HELD_BY_IO_LIMIT,
                it.name(),
                "is held back by its IO limit",
                evidence,
                "Raise or remove " + Knobs.of(Setting.IO_MAX, it.occupant()) + "."));
    }

    private static Optional<Diagnosis> waitingForIo(Observation it) {
        double stalled = it.stalled(Pressure.Resource.IO);
        return it.rates()
                .filter(rates -> stalled >= WAITING_FOR_IO)
                .map(rates -> new Diagnosis(
                        Code.WAITING_FOR_IO,
                        it.name(),
                        "spends most of its time waiting for a disk",
                        List.of(
                                "waited for IO " + Units.percent(stalled) + " of the last " + it.window(),
                                "read " + Units.bytes(rates.readBytesPerSecond()) + "/s and wrote "
                                        + Units.bytes(rates.writtenBytesPerSecond()) + "/s, which reaches no limit"),
                        "See what else uses the disk with cglet top --sort io, or give it a faster one."));
    }
}

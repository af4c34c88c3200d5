package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.IoStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The diagnoses that follow from a cgroup's figures. Pure. */
final class Diagnoses {
    /** The kernel lets IO through in slices, so a short sample can fall well under the limit that holds it. */
    private static final double AT_IO_LIMIT = 0.7;

    private static final double WAITING_FOR_IO = 0.5;

    private Diagnoses() {}

    static List<Diagnosis> of(Snapshot snapshot) {
        List<Diagnosis> found = new ArrayList<>(CpuDiagnoses.of(snapshot));
        found.addAll(MemoryDiagnoses.of(snapshot));
        PidsDiagnoses.of(snapshot).ifPresent(found::add);
        snapshot.ioChain().stream()
                .flatMap(it -> heldByIoLimit(it, snapshot).stream())
                .findFirst()
                .or(() -> waitingForIo(snapshot.subject()))
                .ifPresent(found::add);
        if (snapshot.frozen()) {
            found.add(
                    snapshot.subject()
                            .diagnosis(
                                    Code.FROZEN,
                                    "is frozen, so none of its processes runs",
                                    List.of("its cgroup, or an ancestor, is frozen"),
                                    "Resume it with the tool that froze it: systemctl thaw, docker unpause or podman unpause."));
        }
        return found;
    }

    private static Optional<Diagnosis> heldByIoLimit(Observation it, Snapshot snapshot) {
        List<String> evidence = new ArrayList<>();
        for (Map.Entry<BlockDevice, IoLimit> disk : it.limits().io().entrySet()) {
            Function<CgroupStats, Optional<IoStats>> counts =
                    stats -> Optional.of(stats.io().getOrDefault(disk.getKey(), IoStats.NONE));
            for (IoRate rate : IoRate.values()) {
                long used = Rates.perSecond(it.rise(counts, rate::count), it.elapsed());
                Limit limit = rate.limit(disk.getValue());
                if (used >= AT_IO_LIMIT * (double) limit.orElse(Long.MAX_VALUE)
                        && snapshot.subject().rise(counts, rate::count) > 0) {
                    evidence.add(rate.describe(used) + " on " + snapshot.nameOf(disk.getKey()) + " in the last "
                            + it.window() + ", of a limit of " + rate.amount(limit.orElse(0)));
                }
            }
        }
        if (evidence.isEmpty()) {
            return Optional.empty();
        }
        double stalled = snapshot.subject().stalled(Pressure.Resource.IO);
        if (stalled > 0) {
            evidence.add("waited for IO " + Units.percent(stalled) + " of that time");
        }
        return Optional.of(it.diagnosis(
                Code.HELD_BY_IO_LIMIT,
                "is throttled by its IO limit",
                evidence,
                "Raise or remove " + it.source(Setting.IO_MAX) + "."));
    }

    private static Optional<Diagnosis> waitingForIo(Observation it) {
        double stalled = it.stalled(Pressure.Resource.IO);
        return it.rates()
                .filter(rates -> stalled >= WAITING_FOR_IO)
                .map(rates -> it.diagnosis(
                        Code.WAITING_FOR_IO,
                        "spends most of its time waiting for a disk",
                        List.of(
                                "waited for IO " + Units.percent(stalled) + " of the last " + it.window(),
                                "read " + Units.bytes(rates.readBytesPerSecond()) + "/s and wrote "
                                        + Units.bytes(rates.writtenBytesPerSecond()) + "/s, which reaches no limit"),
                        "See what else uses the disk with cglet top --sort io, or give it a faster one."));
    }
}

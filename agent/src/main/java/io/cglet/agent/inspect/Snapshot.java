package io.cglet.agent.inspect;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.machine.Machine;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * All that a diagnosis goes by.
 *
 * @param chain the cgroup asked about, then its ancestors from the nearest
 * @param diskNames of the disks that have a limit anywhere in the chain
 */
record Snapshot(
        List<Observation> chain,
        boolean frozen,
        CgroupVersion version,
        Machine machine,
        Map<BlockDevice, String> diskNames) {

    Observation subject() {
        return chain.get(0);
    }

    long machineMillis() {
        return machine.onlineCpus() * 1000L;
    }

    /** The cgroup with the lowest such limit, and of equals the nearest. */
    Optional<Observation> tightest(Function<Observation, Limit> limit) {
        return chain.stream().filter(it -> !limit.apply(it).isUnlimited()).min(Comparator.comparing(limit));
    }

    /** The diagnosis of the nearest cgroup that has one. */
    Optional<Diagnosis> nearest(Function<Observation, Optional<Diagnosis>> check) {
        return chain.stream().flatMap(it -> check.apply(it).stream()).findFirst();
    }

    /** Those whose IO limits hold the subject. */
    List<Observation> ioChain() {
        return version.limitsIoOfDescendants() ? chain : chain.subList(0, 1);
    }

    String nameOf(BlockDevice disk) {
        return diskNames.getOrDefault(disk, disk.toString());
    }
}

package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What the daemons in a cgroup outside cglet's own are held to.
 *
 * @param cpuShares empty, like a limit that is unlimited, to leave that value alone
 */
public record Reservation(CgroupPath cgroup, Optional<CpuShares> cpuShares, Limit memoryBytes, Limit pids) {
    /** Whether systemd would own the cgroup's files, and undo a direct write. */
    boolean isUnit() {
        return !cgroup.isRoot() && cgroup.name().matches("[^-].*\\.(slice|service|scope)");
    }

    /** A lower limit would have the kernel kill the machine's own daemons. */
    void requireUsageFits(Cgroups cgroups) throws IOException {
        if (!cgroups.exists(cgroup)) {
            throw new IOException("there is no cgroup " + cgroup);
        }
        long usedBytes = cgroups.chargedWorkingSet(cgroup).value();
        if (usedBytes > memoryBytes.orElse(Long.MAX_VALUE)) {
            throw new IOException(cgroup + " uses " + (usedBytes >> 20) + "Mi, more than the "
                    + (memoryBytes.orElse(0) >> 20) + "Mi reserved for it; reserve more");
        }
    }

    List<String> asProperties(CgroupVersion version) {
        boolean v2 = version == CgroupVersion.V2;
        List<String> properties = new ArrayList<>();
        cpuShares.ifPresent(shares ->
                properties.add(v2 ? "CPUWeight=" + WeightCurve.LINEAR.weight(shares) : "CPUShares=" + shares.value()));
        memoryBytes.value().ifPresent(bytes -> properties.add("MemoryMax=" + bytes));
        pids.value().ifPresent(tasks -> properties.add("TasksMax=" + tasks));
        return properties;
    }

    void writeTo(Cgroups cgroups) throws IOException {
        Set<Setting> chosen = EnumSet.noneOf(Setting.class);
        cpuShares.ifPresent(shares -> chosen.add(Setting.CPU_WEIGHT));
        memoryBytes.value().ifPresent(bytes -> chosen.add(Setting.MEMORY_MAX));
        pids.value().ifPresent(tasks -> chosen.add(Setting.PIDS_MAX));
        CgroupSettings settings = CgroupSettings.DEFAULTS
                .withCpuShares(cpuShares.orElse(CpuShares.DEFAULT), WeightCurve.LINEAR)
                .withMemoryMax(memoryBytes)
                .withPidsMax(pids);
        if (!memoryBytes.isUnlimited()) {
            cgroups.reclaimTo(cgroup, new Bytes(memoryBytes.orElse(0))); // page cache would hold the limit back
        }
        Convergence result = cgroups.converge(List.of(new CgroupTarget(cgroup, settings, Optional.of(chosen))));
        if (!result.failures().isEmpty()) {
            throw new IOException(result.failures().get(0).message());
        }
        if (!result.heldBack().isEmpty()) {
            throw new IOException(cgroup + " uses more memory than is reserved for it; reserve more");
        }
    }
}

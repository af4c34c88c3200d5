package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.stats.Fields;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** A cgroup and all that are above it, as far up as they are mounted. */
record Ancestors(CgroupMounts mounts, CgroupPath lowest) {
    private static final String V1_MEMORY_KEY = "hierarchical_memory_limit ";

    AncestorLimits ancestorLimits() throws IOException {
        boolean v2 = mounts.version() == CgroupVersion.V2;
        return new AncestorLimits(
                tightest(Controller.CPU, v2 ? Ancestors::v2Cpu : Ancestors::v1Cpu),
                tightest(
                        Controller.MEMORY,
                        v2 ? folder -> Fields.limit(read(folder, "memory.max")) : Ancestors::v1Memory),
                tightest(Controller.PIDS, folder -> Fields.limit(read(folder, "pids.max"))));
    }

    /** Climbs by folder, not by cgroup path: a nested v1 subtree has different ancestors in each hierarchy. */
    private Limit tightest(Controller controller, LimitReader reader) throws IOException {
        Limit tightest = Limit.UNLIMITED;
        Path folder =
                mounts.hierarchyOf(controller).flatMap(h -> h.directory(lowest)).orElse(null);
        for (; folder != null && Files.exists(folder.resolve("cgroup.procs")); folder = folder.getParent()) {
            tightest = tightest.min(reader.read(folder));
        }
        return tightest;
    }

    private static Limit v2Cpu(Path folder) throws IOException {
        String[] quotaAndPeriod = read(folder, "cpu.max").split(" ", -1);
        Limit quota = millis(quotaAndPeriod[0], quotaAndPeriod[quotaAndPeriod.length - 1]);
        if (read(folder, "cpuset.cpus").isEmpty()) {
            return quota;
        }
        return quota.min(
                Limit.of(IdSet.parse(read(folder, "cpuset.cpus.effective")).size() * 1000L));
    }

    private static Limit v1Cpu(Path folder) throws IOException {
        return millis(read(folder, "cpu.cfs_quota_us"), read(folder, "cpu.cfs_period_us"));
    }

    /** Unlike memory.limit_in_bytes, this line also covers ancestors that a container cannot see. */
    private static Limit v1Memory(Path folder) throws IOException {
        return read(folder, "memory.stat")
                .lines()
                .filter(line -> line.startsWith(V1_MEMORY_KEY))
                .map(line -> Fields.limit(line.substring(V1_MEMORY_KEY.length())))
                .findFirst()
                .orElse(Limit.UNLIMITED);
    }

    private static Limit millis(String quotaMicros, String periodMicros) {
        Limit quota = Fields.limit(quotaMicros);
        return quota.isUnlimited() ? quota : Limit.of(quota.orElse(0) * 1000 / Long.parseLong(periodMicros));
    }

    /** Empty for a file that is absent, as those of the root and of a disabled controller are. */
    private static String read(Path folder, String file) throws IOException {
        try {
            return Files.readString(folder.resolve(file)).strip();
        } catch (NoSuchFileException absent) {
            return "";
        }
    }

    @FunctionalInterface
    private interface LimitReader {
        Limit read(Path folder) throws IOException;
    }
}

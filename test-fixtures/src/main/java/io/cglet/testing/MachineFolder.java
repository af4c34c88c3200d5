package io.cglet.testing;

import io.cglet.cgroupfs.CgroupVersion;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A machine's files below a folder, for code that only reads them: cgroups with the figures that a test gives them,
 * processes, and what runtimes keep on disk.
 */
public final class MachineFolder {
    private static final List<String> V1_HIERARCHIES = List.of("cpu,cpuacct", "memory", "pids", "blkio");
    private static final String CALM = """
            some avg10=0.00 avg60=0.00 avg300=0.00 total=0
            full avg10=0.00 avg60=0.00 avg300=0.00 total=0
            """;

    private final Path root;
    private final CgroupVersion version;

    public MachineFolder(Path root, CgroupVersion version) {
        this.root = root;
        this.version = version;
        StringBuilder mounts = new StringBuilder();
        for (String names : hierarchies()) {
            mounts.append("30 20 0:26 / /sys/fs/cgroup")
                    .append(
                            names.isEmpty()
                                    ? " rw - cgroup2 cgroup2 rw\n"
                                    : "/" + names + " rw - cgroup cgroup rw," + names + "\n");
        }
        write("/proc/self/mountinfo", mounts.toString());
        write("/proc/self/cgroup", membership("/"));
        cgroup("/");
    }

    public Path root() {
        return root;
    }

    private List<String> hierarchies() {
        return version == CgroupVersion.V2 ? List.of("") : V1_HIERARCHIES;
    }

    private String membership(String cgroup) {
        return hierarchies().stream()
                .map(names -> (names.isEmpty() ? "0:" : "1:") + names + ":" + cgroup + "\n")
                .collect(Collectors.joining());
    }

    public void write(String file, String text) {
        try {
            Path path = Path.of(root + file);
            Files.createDirectories(Objects.requireNonNull(path.getParent()));
            Files.writeString(path, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes it and its ancestors, where they are missing: idle, with one task and no limit. */
    public Cgroup cgroup(String path) {
        Cgroup cgroup = new Cgroup(path);
        if (Files.exists(Path.of(root + cgroup.folder(hierarchies().get(0)) + "/cgroup.procs"))) {
            return cgroup;
        }
        hierarchies().forEach(names -> write(cgroup.folder(names) + "/cgroup.procs", ""));
        cgroup.cpu(0, 0, 0).memory(1 << 20, 0, 0, 0).set("pids.current", 1);
        if (version == CgroupVersion.V2) {
            cgroup.set("cpu.pressure", CALM).set("memory.pressure", CALM).set("io.pressure", CALM);
        }
        if (!path.equals("/")) {
            cgroup(path.substring(0, Math.max(1, path.lastIndexOf('/'))));
            cgroup.weight(version == CgroupVersion.V2 ? 100 : 1024)
                    .quota(-1)
                    .memoryLimit(-1)
                    .set("pids.max", "max");
        }
        return cgroup;
    }

    /** One cgroup's files. Each method writes those of the folder's version. */
    public final class Cgroup {
        private final String path;

        private Cgroup(String path) {
            this.path = path;
        }

        public String path() {
            return path;
        }

        private String folder(String hierarchy) {
            return "/sys/fs/cgroup/" + hierarchy + path;
        }

        public Cgroup set(String file, Object text) {
            String controller = file.substring(0, file.indexOf('.'));
            String hierarchy =
                    version == CgroupVersion.V2 ? "" : controller.startsWith("cpu") ? "cpu,cpuacct" : controller;
            write(folder(hierarchy) + "/" + file, text + "\n");
            return this;
        }

        public Cgroup weight(long weightOrShares) {
            return set(version == CgroupVersion.V2 ? "cpu.weight" : "cpu.shares", weightOrShares);
        }

        /** In each period of 100 ms; -1 for none. */
        public Cgroup quota(long micros) {
            return version == CgroupVersion.V2
                    ? set("cpu.max", (micros < 0 ? "max" : micros) + " 100000")
                    : set("cpu.cfs_quota_us", micros).set("cpu.cfs_period_us", 100_000);
        }

        /** -1 for none. */
        public Cgroup memoryLimit(long bytes) {
            return version == CgroupVersion.V2
                    ? set("memory.max", bytes < 0 ? "max" : bytes)
                    : set("memory.limit_in_bytes", bytes < 0 ? Long.MAX_VALUE & -4096 : bytes);
        }

        public Cgroup cpu(long usedMillis, long periods, long throttledPeriods) {
            String counts = "nr_periods " + periods + "\nnr_throttled " + throttledPeriods;
            return version == CgroupVersion.V2
                    ? set("cpu.stat", "usage_usec " + usedMillis * 1000 + "\n" + counts)
                    : set("cpu.stat", counts).set("cpuacct.usage", usedMillis * 1_000_000);
        }

        /** In bytes. All of the cache is inactive. */
        public Cgroup memory(long heap, long tmpfs, long kernel, long cache) {
            long usage = heap + tmpfs + kernel + cache;
            return version == CgroupVersion.V2
                    ? set("memory.current", usage)
                            .set(
                                    "memory.stat",
                                    "anon " + heap + "\nfile " + (tmpfs + cache) + "\nkernel " + kernel + "\nshmem "
                                            + tmpfs + "\ninactive_file " + cache)
                    : set("memory.usage_in_bytes", usage)
                            .set("memory.kmem.usage_in_bytes", kernel)
                            .set(
                                    "memory.stat",
                                    "total_rss " + heap + "\ntotal_cache " + (tmpfs + cache) + "\ntotal_shmem " + tmpfs
                                            + "\ntotal_inactive_file " + cache);
        }

        /** Makes this the cgroup's only process. */
        public Cgroup process(int pid, String name, String... arguments) {
            hierarchies().forEach(names -> write(folder(names) + "/cgroup.procs", pid + "\n"));
            write("/proc/" + pid + "/cgroup", membership(path));
            write("/proc/" + pid + "/comm", name + "\n");
            write("/proc/" + pid + "/cmdline", String.join("\0", arguments) + "\0");
            write(
                    "/proc/" + pid + "/status",
                    "Name:\tx\nState:\tS (sleeping)\nUid:\t0\t0\t0\t0\nVmRSS:\t 2048 kB\nThreads:\t1\n");
            return this;
        }

        public void remove() throws IOException {
            for (String names : hierarchies()) {
                try (Stream<Path> files = Files.walk(Path.of(root + folder(names)))) {
                    for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                        Files.delete(file);
                    }
                }
            }
        }
    }

    /** The log files by which a kubelet's container is named. */
    public void kubeletLogs(String namespace, String pod, String uid, String container, String id, int restarts) {
        write("/var/log/pods/" + namespace + "_" + pod + "_" + uid + "/" + container + "/" + restarts + ".log", "");
        write("/var/log/containers/" + pod + "_" + namespace + "_" + container + "-" + id + ".log", "");
    }
}

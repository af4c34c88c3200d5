package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.machine.MachineIds;
import io.cglet.cgroupfs.process.NetworkInterfaceStats;
import io.cglet.cgroupfs.stats.CgroupLimits;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.CpuLimits;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.IoStats;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** {@code /metrics/cadvisor}, under the names and labels of cAdvisor's metrics/prometheus.go inside a kubelet. */
final class CadvisorMetrics {
    /** Dashboards tell a container from its pod by {@code image!=""}, so a plain process needs one too. */
    private static final String NO_IMAGE = "host";

    private final MeteredNode node;
    private final Families families = new Families();
    private final Map<BlockDevice, String> diskNames = new HashMap<>();

    private CadvisorMetrics(MeteredNode node) {
        this.node = node;
    }

    static Families of(MeteredNode node, List<Reading> readings) {
        CadvisorMetrics metrics = new CadvisorMetrics(node);
        readings.forEach(metrics::add);
        MachineIds ids = MachineIds.detect();
        Families.Series machine = metrics.families.labelled(
                "boot_id", ids.bootId(), "machine_id", ids.machineId(), "system_uuid", ids.systemUuid());
        machine.add("machine_cpu_cores", node.machine().onlineCpus(), "Logical CPUs.");
        machine.add("machine_memory_bytes", node.machine().memory(), "Memory of the machine.");
        machine.add("machine_swap_bytes", node.machine().swap(), "Swap of the machine.");
        return metrics.families;
    }

    private void add(Reading reading) {
        String image = reading.container().path("image").asText();
        Families.Series series = families.labelled(
                "container", reading.containerName(),
                "id", reading.path().toString(),
                "image", reading.isContainer() && image.isEmpty() ? NO_IMAGE : image,
                "name", reading.container().path("containerID").asText().replaceFirst(".*://", ""),
                "namespace", reading.namespace(),
                "pod", reading.podName());
        CgroupStats stats = reading.stats();
        series.add("container_last_seen", reading.at().wall().getEpochSecond(), "When the cgroup was read.");
        reading.startedAt()
                .ifPresent(at -> series.add("container_start_time_seconds", at.getEpochSecond(), "When it started."));
        limits(series, reading);
        reading.pod().filter(any -> reading.isPod()).ifPresent(pod -> network(series, pod));
        stats.cpu().ifPresent(cpu -> cpu(series, cpu, reading.limits().cpu()));
        stats.memory().ifPresent(memory -> memory(series, memory));
        stats.io().forEach((disk, io) -> io(series, disk, io));
        stats.pressure().forEach((resource, pressure) -> pressure(series, resource, pressure));
        stats.pids().ifPresent(pids -> series.add("container_threads", pids.current(), "Processes and threads."));
        series.add(
                "container_processes",
                node.cgroups().processes(reading.path()).size(),
                "Processes in this cgroup itself.");
    }

    /** A pod that is on the machine's network has no traffic of its own to count. */
    private void network(Families.Series series, MeteredPod pod) {
        boolean ownNamespace = !pod.object().at("/spec/hostNetwork").asBoolean()
                && pod.containerStatuses().stream()
                        .noneMatch(it -> it.path("containerID").asText().startsWith("host://"));
        Stream<CgroupPath> containers = ownNamespace ? pod.running().values().stream() : Stream.empty();
        // Under systemd, crun keeps a container's processes one level down.
        List<NetworkInterfaceStats> interfaces = containers
                .flatMap(path -> Stream.of(path, path.child("container")))
                .flatMap(path -> node.cgroups().processes(path).stream().limit(1))
                .map(NetworkInterfaceStats::of)
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
        for (NetworkInterfaceStats each : interfaces) {
            traffic(series.with("interface", each.name()), "receive", each.received());
            traffic(series.with("interface", each.name()), "transmit", each.transmitted());
        }
    }

    private static void traffic(Families.Series series, String direction, NetworkInterfaceStats.Direction counts) {
        String prefix = "container_network_" + direction;
        series.add(prefix + "_bytes_total", counts.bytes(), "Bytes.");
        series.add(prefix + "_packets_total", counts.packets(), "Packets.");
        series.add(prefix + "_errors_total", counts.errors(), "Errors.");
        series.add(prefix + "_packets_dropped_total", counts.dropped(), "Packets dropped.");
    }

    private void limits(Families.Series series, Reading reading) {
        CgroupLimits limits = reading.limits();
        CpuLimits cpu = limits.cpu();
        boolean hasCpu = cpu.weight().isPresent();
        series.add("container_spec_cpu_shares", hasCpu ? shares(cpu.weight().getAsLong()) : 0, "CPU shares.");
        series.add("container_spec_cpu_period", hasCpu ? cpu.periodMicros() : 0, "CPU period in microseconds.");
        cpu.quotaMicros()
                .value()
                .ifPresent(quota -> series.add("container_spec_cpu_quota", quota, "CPU quota in microseconds."));
        long unlimited = reading.path().isRoot() ? node.machine().memory().value() : 0;
        series.add(
                "container_spec_memory_limit_bytes", limits.memoryMax().orElse(unlimited), "Memory limit; 0 for none.");
        series.add("container_spec_memory_swap_limit_bytes", swapLimitBytes(reading), "Swap limit; 0 for none.");
        series.add(
                "container_spec_memory_reservation_limit_bytes",
                node.cgroups().memoryMin(reading.path()).orElse(0),
                "Memory that reclaim must leave it.");
        series.add("container_threads_max", limits.pidsMax().orElse(0), "Limit on processes and threads; 0 for none.");
    }

    /** cAdvisor passes the kernel's file on, which on v1 limits memory and swap together. */
    private long swapLimitBytes(Reading reading) {
        CgroupLimits limits = reading.limits();
        if (reading.path().isRoot()) {
            return node.machine().swap().value();
        }
        boolean together = node.cgroups().version() == CgroupVersion.V1
                && !limits.swapMax().isUnlimited();
        return limits.swapMax().orElse(0) + (together ? limits.memoryMax().orElse(0) : 0);
    }

    /** cAdvisor turns a weight back into shares by the linear formula, whichever made it. */
    private long shares(long weight) {
        return node.cgroups().version() == CgroupVersion.V1 ? weight : 2 + (weight - 1) * 262_142 / 9999;
    }

    private static void cpu(Families.Series series, CpuStats cpu, CpuLimits limits) {
        series.with("cpu", "total").add("container_cpu_usage_seconds_total", cpu.usage(), "CPU time used.");
        series.add("container_cpu_user_seconds_total", cpu.user(), "CPU time in user mode.");
        series.add("container_cpu_system_seconds_total", cpu.system(), "CPU time in the kernel.");
        if (!limits.quotaMicros().isUnlimited()) {
            series.add("container_cpu_cfs_periods_total", cpu.periods(), "Quota periods in which it wanted to run.");
            series.add(
                    "container_cpu_cfs_throttled_periods_total",
                    cpu.throttledPeriods(),
                    "Periods in which the quota ran out.");
            series.add("container_cpu_cfs_throttled_seconds_total", cpu.throttled(), "Time spent throttled.");
        }
    }

    private static void memory(Families.Series series, MemoryStats memory) {
        series.add("container_memory_usage_bytes", memory.usage(), "Memory in use, with all cache.");
        series.add("container_memory_working_set_bytes", memory.workingSet(), "Memory in use, less inactive cache.");
        series.add("container_memory_rss", memory.anon(), "Anonymous memory in bytes.");
        series.add("container_memory_cache", memory.file(), "Page cache in bytes.");
        series.add("container_memory_mapped_file", memory.mappedFile(), "Mapped files in bytes.");
        series.add("container_memory_swap", memory.swap(), "Swap in use in bytes.");
        series.add("container_memory_kernel_usage", memory.kernel(), "Kernel memory in bytes.");
        memory.peak().ifPresent(peak -> series.add("container_memory_max_usage_bytes", peak, "The most memory used."));
        series.addUntyped("container_memory_failcnt", memory.events().max(), "Times that use reached the limit.");
        series.add("container_oom_events_total", memory.events().oomKills(), "Processes killed for lack of memory.");
        for (String scope : List.of("container", "hierarchy")) {
            Map.of("pgfault", memory.pageFaults(), "pgmajfault", memory.majorFaults())
                    .forEach((type, count) -> series.with("failure_type", type, "scope", scope)
                            .add("container_memory_failures_total", count, "Page faults."));
        }
    }

    private void io(Families.Series series, BlockDevice disk, IoStats io) {
        // The root lists every unused loop device too, and cAdvisor does not.
        if (io.reads() == 0 && io.writes() == 0) {
            return;
        }
        Families.Series device = series.with("device", diskNames.computeIfAbsent(disk, node.cgroups()::nameOf));
        device.add("container_fs_reads_bytes_total", io.readBytes(), "Bytes read.");
        device.add("container_fs_writes_bytes_total", io.writtenBytes(), "Bytes written.");
        device.add("container_fs_reads_total", io.reads(), "Reads.");
        device.add("container_fs_writes_total", io.writes(), "Writes.");
        Families.Series numbered =
                device.with("major", Integer.toString(disk.major()), "minor", Integer.toString(disk.minor()));
        Map.of("Read", io.readBytes(), "Write", io.writtenBytes())
                .forEach((operation, bytes) -> numbered.with("operation", operation)
                        .add("container_blkio_device_usage_total", bytes, "Bytes moved."));
    }

    private static void pressure(Families.Series series, Pressure.Resource resource, Pressure pressure) {
        String prefix = "container_pressure_" + resource.name().toLowerCase(Locale.ROOT);
        series.add(prefix + "_waiting_seconds_total", pressure.some().total(), "Time in which some task waited.");
        series.add(prefix + "_stalled_seconds_total", pressure.full().total(), "Time in which all tasks waited.");
    }
}

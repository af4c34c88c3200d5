package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.Errno;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** The v1 hierarchies' files and rules, as of Linux 6.1. */
final class V1Files extends FileTable {
    static final String OOM_CONTROL = "memory.oom_control";

    private static final List<String> IO_RATES = List.of("read_bps", "write_bps", "read_iops", "write_iops");

    V1Files(Machine machine) {
        super(machine);
        CpusetFiles cpusets = new CpusetFiles(machine);
        add("cgroup.procs", node -> true, this::listProcesses, (node, text) -> {
            Refusal.unless(!in(Controller.CPUSET).test(node) || cpusets.isFilled(node), Errno.ENOSPC);
            machine.attach(node, pid(text));
        });
        cpusets.addV1(this);
        addHugePages(".limit_in_bytes", "-1");
        addCpu();
        addMemory();
        addIo();
        Predicate<Node> freezer = node -> node.has(Controller.FREEZER);
        add("freezer.parent_freezing", freezer, node -> node.parent != null && node.parent.isFrozen() ? 1 : 0);
        add("freezer.state", freezer, node -> node.isFrozen() ? "FROZEN" : "THAWED", (node, text) -> {
            Refusal.unless(text.equals("FROZEN") || text.equals("THAWED"), Errno.EINVAL);
            node.frozen = text.equals("FROZEN");
            machine.deliverHeldKills();
        });
    }

    private static Predicate<Node> in(Controller controller) {
        return node -> node.enabledForChildren.contains(controller);
    }

    private void addCpu() {
        Predicate<Node> cpu = in(Controller.CPU);
        add("cpu.shares", cpu, node -> node.cpu.shares, (node, text) -> {
            Refusal.unless(node.parent != null, Errno.EINVAL);
            node.cpu.shares = Math.max(2, Math.min(262_144, within(text, 0, Long.MAX_VALUE, Errno.EINVAL)));
        });
        add(
                "cpu.cfs_quota_us",
                cpu,
                node -> node.cpu.quota == Node.UNLIMITED ? -1 : node.cpu.quota,
                (node, text) -> setBandwidth(
                        node, number(text) < 0 ? Node.UNLIMITED : number(text), node.cpu.period, node.cpu.burst));
        add(
                "cpu.cfs_period_us",
                cpu,
                node -> node.cpu.period,
                (node, text) -> setBandwidth(node, node.cpu.quota, number(text), node.cpu.burst));
        add(
                "cpu.cfs_burst_us",
                cpu,
                node -> node.cpu.burst,
                (node, text) -> setBandwidth(node, node.cpu.quota, node.cpu.period, number(text)));
        add("cpu.stat", cpu, node -> "nr_periods 0\nnr_throttled 0\nthrottled_time 0");
        add("cpuacct.usage", in(Controller.CPUACCT), node -> 0);
    }

    private static void setBandwidth(Node node, long quota, long period, long burst) {
        Refusal.unless(node.parent != null, Errno.EINVAL);
        checkBandwidth(quota, period, burst);
        if (quota != Node.UNLIMITED) {
            long ratio = ratio(quota, period);
            Predicate<Node> limited = other -> !other.equals(node) && other.cpu.quota != Node.UNLIMITED;
            ToLongFunction<Node> ratioOf = other -> ratio(other.cpu.quota, other.cpu.period);
            LongStream above = node.lineage().stream().filter(limited).mapToLong(ratioOf);
            LongStream below = node.subtree().stream().filter(limited).mapToLong(ratioOf);
            Refusal.unless(above.allMatch(it -> it >= ratio) && below.allMatch(it -> it <= ratio), Errno.EINVAL);
        }
        node.cpu.quota = quota;
        node.cpu.period = period;
        node.cpu.burst = burst;
    }

    /** to_ratio in kernel/sched/core.c. */
    private static long ratio(long quota, long period) {
        return Long.divideUnsigned(quota << 20, period);
    }

    private void addMemory() {
        Predicate<Node> memory = in(Controller.MEMORY);
        add("memory.limit_in_bytes", memory, node -> shown(node.memory.max), (node, text) -> {
            long limit = size(text, "-1");
            Refusal.unless(node.parent != null && limit <= node.memory.swapMax, Errno.EINVAL);
            Refusal.unless(node.reclaimTo(limit), Errno.EBUSY);
            node.memory.max = limit;
        });
        add("memory.memsw.limit_in_bytes", memory, node -> shown(node.memory.swapMax), (node, text) -> {
            long limit = size(text, "-1");
            Refusal.unless(node.parent != null && limit >= node.memory.max, Errno.EINVAL);
            node.memory.swapMax = limit;
        });
        add(
                "memory.swappiness",
                memory,
                node -> node.memory.swappiness,
                (node, text) -> node.memory.swappiness = within(text, 0, 200, Errno.EINVAL));
        add("memory.usage_in_bytes", memory, Node::usedBytes);
        add("memory.memsw.usage_in_bytes", memory, Node::usedBytes);
        add("memory.max_usage_in_bytes", memory, node -> node.memory.peak);
        add(
                "memory.stat",
                memory,
                node -> "total_cache " + node.cacheBytes() + "\ntotal_inactive_file "
                        + (node.cacheBytes() - node.activeCacheBytes()) + "\ntotal_active_file "
                        + node.activeCacheBytes());
        add(OOM_CONTROL, memory, node -> "oom_kill_disable 0\nunder_oom 0\noom_kill " + node.memory.oomKills);
    }

    private static long shown(long bytes) {
        return bytes / Machine.PAGE_BYTES * Machine.PAGE_BYTES;
    }

    private void addIo() {
        add("blkio.throttle.io_service_bytes_recursive", in(Controller.IO), node -> "Total 0");
        for (int i = 0; i < IO_RATES.size(); i++) {
            int index = i;
            add(
                    "blkio.throttle." + IO_RATES.get(index) + "_device",
                    in(Controller.IO),
                    node -> listIoLimits(node, index),
                    (node, text) -> setIoLimit(node, index, text));
        }
    }

    private static String listIoLimits(Node node, int index) {
        List<String> lines = new ArrayList<>();
        node.ioLimits.forEach((disk, limits) -> {
            if (limits[index] != Node.UNLIMITED) {
                lines.add(0, disk + " " + limits[index]);
            }
        });
        return String.join("\n", lines);
    }

    private void setIoLimit(Node node, int index, String text) {
        String[] words = text.split(" +", -1);
        Refusal.unless(words.length == 2, Errno.EINVAL);
        BlockDevice disk = disk(words[0]);
        long[] limits = ioLimits(node, disk);
        long rate = number(words[1]) == 0 ? Node.UNLIMITED : number(words[1]);
        limits[index] = IO_RATES.get(index).endsWith("iops") && rate >= UNLIMITED_IOPS ? Node.UNLIMITED : rate;
        node.ioLimits.put(disk, limits);
    }
}

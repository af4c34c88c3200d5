package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.Errno;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The unified hierarchy's files and rules, as of Linux 6.1. */
final class V2Files extends FileTable {
    static final String MEMORY_EVENTS = "memory.events";
    static final String LOCAL_MEMORY_EVENTS = "memory.events.local";

    private static final List<String> IO_KEYS = List.of("rbps", "wbps", "riops", "wiops");
    private static final Map<String, Controller> BY_NAME = Stream.of(Controller.values())
            .filter(it -> it != Controller.CPUACCT && it != Controller.FREEZER)
            .collect(Collectors.toMap(it -> it.kernelName(CgroupVersion.V2), it -> it));
    private static final List<String> OTHER_CONTROLLERS = List.of("rdma", "misc");

    V2Files(Machine machine) {
        super(machine);
        addCore();
        addCpu();
        addMemory();
        new CpusetFiles(machine).addV2(this);
        addHugePages(".max", "max");
        Predicate<Node> io = node -> node.has(Controller.IO);
        add("io.max", io, V2Files::listIoLimits, this::setIoLimit);
        add("io.stat", io, node -> "");
    }

    private void addCore() {
        Predicate<Node> belowRoot = node -> node.parent != null;
        add("cgroup.procs", node -> true, this::listProcesses, (node, text) -> {
            int pid = pid(text);
            Refusal.unless(!isInvalid(node), Errno.EOPNOTSUPP);
            Refusal.unless(node.enabledForChildren.isEmpty() || mayMix(node, node.enabledForChildren), Errno.EBUSY);
            machine.attach(node, pid);
        });
        add("cgroup.controllers", node -> true, node -> names(available(node)));
        add("cgroup.subtree_control", node -> true, node -> names(node.enabledForChildren), this::setSubtreeControl);
        add(
                "cgroup.events",
                belowRoot,
                node -> "populated " + (machine.isPopulated(node) ? 1 : 0) + "\nfrozen " + (node.isFrozen() ? 1 : 0));
        add(
                "cgroup.freeze",
                belowRoot,
                node -> node.frozen ? 1 : 0,
                (node, text) -> node.frozen = within(text, 0, 1, Errno.ERANGE) == 1);
        add("cgroup.kill", belowRoot, V2Files::writeOnly, (node, text) -> {
            within(text, 1, 1, Errno.ERANGE);
            machine.membersBelow(node).forEach(machine::kill);
        });
        add("cpu.stat", node -> true, node -> "usage_usec 0\nnr_periods 0\nnr_throttled 0\nthrottled_usec 0");
    }

    private void addCpu() {
        Predicate<Node> cpu = node -> node.has(Controller.CPU);
        add(
                "cpu.weight",
                cpu,
                node -> node.cpu.weight,
                (node, text) -> node.cpu.weight = within(text, 1, 10_000, Errno.ERANGE));
        add("cpu.max", cpu, node -> orMax(node.cpu.quota) + " " + node.cpu.period, (node, text) -> {
            String[] fields = text.split(" +", -1);
            long quota = fields[0].equals("max") ? Node.UNLIMITED : number(fields[0]);
            long period = fields.length > 1 ? number(fields[1]) : node.cpu.period;
            checkBandwidth(quota, period, node.cpu.burst);
            node.cpu.quota = quota;
            node.cpu.period = period;
        });
        add("cpu.max.burst", cpu, node -> node.cpu.burst, (node, text) -> {
            checkBandwidth(node.cpu.quota, node.cpu.period, number(text));
            node.cpu.burst = number(text);
        });
    }

    private void addMemory() {
        Predicate<Node> memory = node -> node.has(Controller.MEMORY);
        add("memory.max", memory, node -> orMax(node.memory.max), (node, text) -> {
            node.memory.max = size(text, "max");
            killUntilItFits(node);
        });
        add("memory.high", memory, node -> orMax(node.memory.high), (node, text) -> {
            node.memory.high = size(text, "max");
            node.reclaimTo(node.memory.high);
        });
        add("memory.min", memory, node -> orMax(node.memory.min), (node, text) -> node.memory.min = size(text, "max"));
        add("memory.low", memory, node -> orMax(node.memory.low), (node, text) -> node.memory.low = size(text, "max"));
        add(
                "memory.swap.max",
                memory,
                node -> orMax(node.memory.swapMax),
                (node, text) -> node.memory.swapMax = size(text, "max"));
        add(
                "memory.oom.group",
                memory,
                node -> node.memory.oomGroup,
                (node, text) -> node.memory.oomGroup = within(text, 0, 1, Errno.EINVAL));
        add(
                "memory.reclaim",
                memory,
                V2Files::writeOnly,
                (node, text) -> Refusal.unless(node.reclaimTo(node.usedBytes() - size(text, "")), Errno.EAGAIN));
        add("memory.current", memory, Node::usedBytes);
        add(LOCAL_MEMORY_EVENTS, memory, node -> "high 0\nmax 0");
        add("memory.peak", memory, node -> node.memory.peak);
        add(
                "memory.stat",
                node -> available(node).contains(Controller.MEMORY),
                node -> "anon " + (node.usedBytes() - node.cacheBytes()) + "\nfile " + node.cacheBytes()
                        + "\ninactive_file " + (node.cacheBytes() - node.activeCacheBytes()) + "\nactive_file "
                        + node.activeCacheBytes());
        add(MEMORY_EVENTS, memory, node -> "oom " + node.memory.oomKills + "\noom_kill " + node.memory.oomKills);
    }

    private static Object writeOnly(Node node) {
        throw new Refusal(Errno.EINVAL);
    }

    private void killUntilItFits(Node limited) {
        for (Node node : limited.reclaimTo(limited.memory.max) ? List.<Node>of() : limited.subtree()) {
            if (node.memory.unreclaimable > 0 && limited.usedBytes() > limited.memory.max) {
                for (int pid : machine.members(node)) {
                    machine.countOomKill(node);
                    machine.kill(pid);
                    node.memory.unreclaimable = 0;
                }
            }
        }
    }

    private Set<Controller> available(Node node) {
        return node.parent == null ? machine.controllers : node.parent.enabledForChildren;
    }

    private static String names(Set<Controller> controllers) {
        return controllers.stream()
                .map(controller -> controller.kernelName(CgroupVersion.V2))
                .collect(Collectors.joining(" "));
    }

    /** Whether it may hold processes while it enables these: the root may, and so may the root of a threaded subtree. */
    private boolean mayMix(Node node, Set<Controller> enabled) {
        return node.parent == null
                || (!enabled.contains(Controller.MEMORY)
                        && !enabled.contains(Controller.IO)
                        && !enabled.contains(Controller.HUGETLB)
                        && node.children.values().stream().noneMatch(machine::isPopulated));
    }

    /** Below a cgroup that does mix them, only threaded cgroups are usable. */
    private boolean isInvalid(Node node) {
        return node.lineage().stream()
                .skip(1)
                .anyMatch(above -> above.parent != null
                        && !above.enabledForChildren.isEmpty()
                        && !machine.members(above).isEmpty());
    }

    private void setSubtreeControl(Node node, String text) {
        Set<Controller> after = EnumSet.noneOf(Controller.class);
        after.addAll(node.enabledForChildren);
        for (String word : text.split(" +", -1)) {
            Refusal.unless(word.startsWith("+") || word.startsWith("-"), Errno.EINVAL);
            String name = word.substring(1);
            Optional<Controller> known = Optional.ofNullable(BY_NAME.get(name));
            Refusal.unless(known.isPresent() || OTHER_CONTROLLERS.contains(name), Errno.EINVAL);
            if (word.startsWith("+")) {
                after.add(known.filter(available(node)::contains).orElseThrow(() -> new Refusal(Errno.ENOENT)));
            } else {
                known.ifPresent(after::remove);
            }
        }
        if (!node.enabledForChildren.containsAll(after)) {
            Refusal.unless(!isInvalid(node), Errno.EOPNOTSUPP);
            Refusal.unless(machine.members(node).isEmpty() || mayMix(node, after), Errno.EBUSY);
        }
        List<Controller> disabled = node.enabledForChildren.stream()
                .filter(controller -> !after.contains(controller))
                .toList();
        for (Node child : node.children.values()) {
            Refusal.unless(Collections.disjoint(child.enabledForChildren, disabled), Errno.EBUSY);
        }
        node.children.values().forEach(child -> disabled.forEach(child::reset));
        node.enabledForChildren.clear();
        node.enabledForChildren.addAll(after);
    }

    private static String listIoLimits(Node node) {
        List<String> lines = new ArrayList<>();
        node.ioLimits.forEach((disk, limits) -> {
            if (Arrays.stream(limits).anyMatch(limit -> limit != Node.UNLIMITED)) {
                String rates = IntStream.range(0, limits.length)
                        .mapToObj(i -> " " + IO_KEYS.get(i) + "=" + orMax(limits[i]))
                        .collect(Collectors.joining());
                lines.add(0, disk + rates);
            }
        });
        return String.join("\n", lines);
    }

    private void setIoLimit(Node node, String text) {
        String[] words = text.split(" +", -1);
        BlockDevice disk = disk(words[0]);
        long[] limits = ioLimits(node, disk);
        for (int i = 1; i < words.length; i++) {
            String[] pair = words[i].split("=", 2);
            Refusal.unless(pair.length == 2, Errno.EINVAL);
            long rate = pair[1].equals("max") ? Node.UNLIMITED : number(pair[1]);
            Refusal.unless(rate != 0, Errno.ERANGE);
            Refusal.unless(rate > 1 && IO_KEYS.contains(pair[0]), Errno.EINVAL);
            limits[IO_KEYS.indexOf(pair[0])] =
                    pair[0].endsWith("iops") && rate >= UNLIMITED_IOPS ? Node.UNLIMITED : rate;
        }
        node.ioLimits.put(disk, limits);
    }
}

package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.Errno;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The control files of one cgroup version, and the rules that both versions share. */
abstract class FileTable {
    static final String PIDS_EVENTS = "pids.events";
    static final long UNLIMITED_IOPS = 0xFFFF_FFFFL;

    private static final long MAX_BANDWIDTH = (1L << 44) - 1;
    private static final Pattern SIZE = Pattern.compile("([0-9]+)([KMGT]?)", Pattern.CASE_INSENSITIVE);

    final Machine machine;
    private final Map<String, ControlFile> files = new HashMap<>();

    record ControlFile(Predicate<Node> isIn, Function<Node, Object> reader, BiConsumer<Node, String> writer) {}

    FileTable(Machine machine) {
        this.machine = machine;
        Predicate<Node> pids = node -> node.has(Controller.PIDS);
        add(
                "pids.max",
                pids,
                node -> orMax(node.pids.max),
                (node, text) ->
                        node.pids.max = text.equals("max") ? Node.UNLIMITED : within(text, 0, 4_194_304, Errno.EINVAL));
        add("pids.current", pids, node -> machine.membersBelow(node).size());
        add(PIDS_EVENTS, pids, node -> "max " + node.pids.hits);
    }

    final void add(String name, Predicate<Node> isIn, Function<Node, Object> reader, BiConsumer<Node, String> writer) {
        files.put(name, new ControlFile(isIn, reader, writer));
    }

    final void add(String name, Predicate<Node> isIn, Function<Node, Object> reader) {
        add(name, isIn, reader, (node, text) -> {
            throw new Refusal(Errno.EINVAL);
        });
    }

    /** For the page sizes of x86-64. v1 shows no limit as the largest multiple of the size. */
    final void addHugePages(String suffix, String unlimited) {
        Map.of("2MB", 2L << 20, "1GB", 1L << 30).forEach((size, bytes) -> {
            String file = "hugetlb." + size + suffix;
            add(
                    file,
                    node -> node.has(Controller.HUGETLB),
                    node -> {
                        long limit = node.hugePagesMax.getOrDefault(file, Node.UNLIMITED);
                        return limit == Node.UNLIMITED && machine.version == CgroupVersion.V2
                                ? "max"
                                : limit / bytes * bytes;
                    },
                    (node, text) -> node.hugePagesMax.put(file, size(text, unlimited)));
        });
    }

    final Optional<ControlFile> find(Node node, String name) {
        return Optional.ofNullable(files.get(name))
                .filter(file -> file.isIn().test(node) && !machine.absentFiles.contains(name));
    }

    final String listProcesses(Node node) {
        return machine.members(node).stream().map(String::valueOf).collect(Collectors.joining("\n"));
    }

    static int pid(String text) {
        return (int) within(text, 0, Integer.MAX_VALUE, Errno.EINVAL);
    }

    final BlockDevice disk(String text) {
        Refusal.unless(text.matches("[0-9]{1,9}:[0-9]{1,9}"), Errno.EINVAL);
        BlockDevice device = BlockDevice.parse(text);
        Refusal.unless(!machine.notDisks.contains(device), Errno.ENODEV);
        return device;
    }

    static long[] ioLimits(Node node, BlockDevice disk) {
        return node.ioLimits
                .getOrDefault(disk, new long[] {Node.UNLIMITED, Node.UNLIMITED, Node.UNLIMITED, Node.UNLIMITED})
                .clone();
    }

    /** As tg_set_cfs_bandwidth in kernel/sched/core.c checks them. */
    static void checkBandwidth(long quota, long period, long burst) {
        Refusal.unless(quota >= 1000 && period >= 1000 && period <= 1_000_000 && burst >= 0, Errno.EINVAL);
        Refusal.unless(
                quota == Node.UNLIMITED || (quota <= MAX_BANDWIDTH && burst <= quota && quota + burst <= MAX_BANDWIDTH),
                Errno.EINVAL);
    }

    /** Rounded down to a page. */
    static long size(String text, String unlimited) {
        if (text.equals(unlimited)) {
            return Node.UNLIMITED;
        }
        Matcher size = SIZE.matcher(text);
        Refusal.unless(size.matches(), Errno.EINVAL);
        int shift = size.group(2).isEmpty()
                ? 0
                : 10 * (1 + "KMGT".indexOf(size.group(2).toUpperCase(Locale.ROOT)));
        long pages = Long.divideUnsigned(new BigInteger(size.group(1)).longValue() << shift, Machine.PAGE_BYTES);
        return pages >= Long.MAX_VALUE / Machine.PAGE_BYTES ? Node.UNLIMITED : pages * Machine.PAGE_BYTES;
    }

    static long number(String text) {
        try {
            return Long.parseLong(text);
        } catch (NumberFormatException e) {
            throw new Refusal(Errno.EINVAL);
        }
    }

    static long within(String text, long least, long most, Errno otherwise) {
        long number = number(text);
        Refusal.unless(number >= least && number <= most, otherwise);
        return number;
    }

    static String orMax(long value) {
        return value == Node.UNLIMITED ? "max" : Long.toString(value);
    }
}

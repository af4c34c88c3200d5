package io.cglet.agent.app.policies;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.systemd.UnitManager;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What systemd 252 does with resource properties: it reads unit files and drop-ins at a reload, keeps what it is told in
 * between, and writes all of a unit's files at each change, whatever the usage.
 */
final class FakeSystemd implements UnitManager {
    static final String DEFAULT_TASKS = "4915";

    /** In rising order of priority, for drop-ins of one name. */
    private static final List<String> FOLDERS = List.of(
            "etc/systemd/system", "run/systemd/transient", "run/systemd/system.control", "etc/systemd/system.control");

    /** The units whose memory limit it has set below their usage, which on v2 kills. */
    final List<String> killed = new ArrayList<>();

    int reloads;
    boolean answers = true;

    /** Runs before and after each set-property of the agent's. */
    Runnable aroundCall = () -> {};

    private final Path root;
    private final SimulatedKernel kernel;
    private final Map<String, Loaded> units = new TreeMap<>();

    private static final class Loaded {
        final CgroupPath cgroup;
        final Path fragment;
        final Map<String, List<String>> properties = new HashMap<>();
        final Set<Path> dropIns = new LinkedHashSet<>();
        final Set<String> disks = new TreeSet<>();

        Loaded(CgroupPath cgroup, Path fragment) {
            this.cgroup = cgroup;
            this.fragment = fragment;
        }

        boolean isTransient() {
            return fragment.toString().contains("/transient/");
        }

        String get(String name, String usual) {
            return properties.getOrDefault(name, List.of()).stream().reduce(usual, (earlier, later) -> later);
        }
    }

    FakeSystemd(Path root, SimulatedKernel kernel) {
        this.root = root;
        this.kernel = kernel;
    }

    /** Makes a unit, and starts it. */
    void add(CgroupPath cgroup, boolean isTransient, String... assignments) throws IOException {
        Loaded unit = new Loaded(cgroup, root.resolve(FOLDERS.get(isTransient ? 1 : 0) + "/" + cgroup.name()));
        write(unit.fragment, List.of(assignments));
        units.put(cgroup.name(), unit);
        load(unit);
        start(cgroup.name());
    }

    void start(String name) throws IOException {
        kernel.cgroups().converge(List.of(new CgroupTarget(units.get(name).cgroup, CgroupSettings.DEFAULTS)));
        realize(units.get(name));
    }

    void stop(String name) throws IOException {
        Loaded unit = units.get(name);
        kernel.cgroups().kill(unit.cgroup);
        kernel.cgroups().remove(unit.cgroup);
        if (unit.isTransient()) {
            units.remove(name);
            Files.delete(unit.fragment);
            for (Path file : unit.dropIns) {
                Files.deleteIfExists(file);
            }
        }
    }

    /** As {@code systemctl edit}. */
    void edit(String name, String... assignments) throws IOException {
        write(root.resolve(FOLDERS.get(0) + "/" + name + ".d/override.conf"), List.of(assignments));
        reload();
    }

    /** As an administrator's {@code systemctl set-property}. */
    void setProperty(String name, boolean runtime, List<String> assignments) throws IOException {
        Loaded unit = units.get(name);
        String folder = FOLDERS.get(unit.isTransient() ? 1 : runtime ? 2 : 3);
        for (String assignment : assignments) {
            String property = assign(unit, assignment);
            Path file = root.resolve(folder + "/" + name + ".d/50-" + property + ".conf");
            write(
                    file,
                    Stream.concat(Stream.of(""), unit.properties.get(property).stream())
                            .map(value -> property + "=" + value)
                            .toList());
            unit.dropIns.add(file);
        }
        realize(unit);
    }

    @Override
    public void setProperties(String name, List<String> assignments) throws IOException {
        aroundCall.run();
        if (!answers || !units.containsKey(name)) {
            throw new IOException("systemctl failed");
        }
        setProperty(name, true, assignments);
        aroundCall.run();
    }

    @Override
    public Map<String, String> show(String name, List<String> properties) {
        Loaded unit = units.get(name);
        if (unit == null) {
            return Map.of("LoadState", "not-found", "DefaultTasksMax", DEFAULT_TASKS);
        }
        return Map.of(
                "LoadState",
                "loaded",
                "Transient",
                unit.isTransient() ? "yes" : "no",
                "ControlGroup",
                kernel.cgroups().exists(unit.cgroup) ? unit.cgroup.toString() : "",
                "FragmentPath",
                "/" + root.relativize(unit.fragment),
                "DropInPaths",
                unit.dropIns.stream()
                        .map(file -> "/" + root.relativize(file))
                        .map(path -> path.contains("\\") ? '"' + path.replace("\\", "\\\\") + '"' : path)
                        .collect(Collectors.joining(" ")));
    }

    @Override
    public void reload() throws IOException {
        reloads++;
        for (Loaded unit : units.values()) {
            load(unit);
            realize(unit);
        }
    }

    private void load(Loaded unit) throws IOException {
        Map<String, Path> byName = new TreeMap<>();
        for (String folder : FOLDERS) {
            Folders.list(root.resolve(folder + "/" + unit.cgroup.name() + ".d")).stream()
                    .filter(file -> file.toString().endsWith(".conf"))
                    .forEach(file -> byName.put(file.getFileName().toString(), file));
        }
        unit.properties.clear();
        unit.disks.clear();
        unit.dropIns.clear();
        unit.dropIns.addAll(byName.values());
        for (Path file :
                Stream.concat(Stream.of(unit.fragment), unit.dropIns.stream()).toList()) {
            Files.readAllLines(file).stream()
                    .filter(line -> line.matches("\\w+=.*"))
                    .forEach(line -> assign(unit, line));
        }
    }

    private static String assign(Loaded unit, String assignment) {
        String[] pair = assignment.split("=", 2);
        List<String> values = unit.properties.computeIfAbsent(pair[0], none -> new ArrayList<>());
        boolean isDisk = pair[1].startsWith("/dev/block/");
        if (isDisk) {
            unit.disks.add(pair[1].split("[/ ]", -1)[3]);
        } else {
            values.clear();
        }
        if (!pair[1].isEmpty()) {
            values.add(pair[1]);
        }
        return pair[0];
    }

    private void realize(Loaded unit) throws IOException {
        CgroupPath path = unit.cgroup;
        if (!kernel.cgroups().exists(path)) {
            return;
        }
        String memory = amount(unit.get("MemoryMax", "infinity"));
        String percent = unit.get("CPUQuota", "");
        String quota = percent.isEmpty()
                ? "max"
                : Long.toString(Math.round(Double.parseDouble(percent.replace("%", "")) * 1000));
        put(
                path,
                "pids.max",
                amount(unit.get("TasksMax", path.name().endsWith(".slice") ? "infinity" : DEFAULT_TASKS)));
        if (kernel.cgroups().version() == CgroupVersion.V1) {
            put(path, "cpu.shares", unit.get("CPUShares", "1024"));
            put(path, "cpu.cfs_quota_us", quota.replace("max", "-1"));
            put(path, "memory.limit_in_bytes", memory.replace("max", "-1"));
            return;
        }
        if (!memory.equals("max") && Long.parseLong(memory) < Long.parseLong(kernel.read(path, "memory.current"))) {
            killed.add(path.name());
        }
        put(path, "cpu.weight", unit.get("CPUWeight", "100"));
        put(path, "cpu.max", quota + " 100000");
        put(path, "memory.max", memory);
        put(path, "memory.low", amount(unit.get("MemoryLow", "0")));
        put(path, "memory.swap.max", amount(unit.get("MemorySwapMax", "infinity")));
        for (String disk : unit.disks) {
            put(path.parent(), "cgroup.subtree_control", "+io");
            put(
                    path,
                    "io.max",
                    disk + " rbps=" + rate(unit, "IOReadBandwidthMax", disk) + " wbps="
                            + rate(unit, "IOWriteBandwidthMax", disk) + " riops=" + rate(unit, "IOReadIOPSMax", disk)
                            + " wiops=" + rate(unit, "IOWriteIOPSMax", disk));
        }
    }

    private static String rate(Loaded unit, String property, String disk) {
        return unit.properties.getOrDefault(property, List.of()).stream()
                .filter(it -> it.contains(disk + " "))
                .map(it -> amount(it.substring(it.indexOf(' ') + 1)))
                .reduce("max", (earlier, later) -> later);
    }

    private static String amount(String text) {
        return text.endsWith("M")
                ? Long.toString(Long.parseLong(text.replace("M", "")) << 20)
                : text.replace("infinity", "max");
    }

    private void put(CgroupPath path, String file, String text) {
        try {
            kernel.write(path, file, text);
        } catch (KernelException refused) {
            // systemd only logs it.
        }
    }

    private static void write(Path file, List<String> assignments) throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, "[Service]\n" + String.join("\n", assignments) + "\n");
    }

    /** Every file below /run/systemd, with its text. */
    Map<Path, String> runtimeFiles() throws IOException {
        try (Stream<Path> files = Files.walk(Files.createDirectories(root.resolve("run/systemd")))) {
            return files.filter(Files::isRegularFile)
                    .collect(Collectors.toMap(file -> file, file -> Io.get(() -> Files.readString(file))));
        }
    }

    void putBack(Map<Path, String> runtimeFiles) throws IOException {
        Folders.remove(root.resolve("run/systemd"));
        for (Map.Entry<Path, String> file : runtimeFiles.entrySet()) {
            Files.createDirectories(file.getKey().getParent());
            Files.writeString(file.getKey(), file.getValue());
        }
    }
}

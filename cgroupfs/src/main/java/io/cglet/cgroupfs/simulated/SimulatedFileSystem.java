package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.watch.Watch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiPredicate;
import java.util.function.Consumer;

/** Presents a {@link Machine} as the kernel's files. One lock guards it all, and listeners run outside that lock. */
final class SimulatedFileSystem implements Kernel {
    /** Not the real mount point, so that no message can be taken for one about the real thing. */
    private static final Path MOUNT_POINT = Path.of("/simulated");

    private final Machine machine;
    private final FileTable files;
    private final Map<Path, Node> rootsByMountPoint = new LinkedHashMap<>();
    private final Map<Node, List<Consumer<String>>> listeners = new ConcurrentHashMap<>();
    private final List<Fault> faults = new CopyOnWriteArrayList<>();

    private record Fault(BiPredicate<CgroupPath, String> matches, Errno errno) {}

    SimulatedFileSystem(Machine machine) {
        this.machine = machine;
        this.files = machine.version == CgroupVersion.V1 ? new V1Files(machine) : new V2Files(machine);
        for (Controller controller : Controller.values()) {
            rootsByMountPoint.put(mountPoint(controller), machine.root(controller));
        }
    }

    Path mountPoint(Controller controller) {
        if (machine.version == CgroupVersion.V2) {
            return MOUNT_POINT.resolve("cgroup");
        }
        boolean coMounted = controller == Controller.CPU || controller == Controller.CPUACCT;
        return MOUNT_POINT.resolve(coMounted ? "cpu,cpuacct" : controller.kernelName(CgroupVersion.V1));
    }

    /** What a hierarchy is called in the mount table and in /proc/PID/cgroup. */
    private String namesOf(Path mountPoint) {
        return machine.version == CgroupVersion.V2 ? "" : mountPoint.getName(1).toString();
    }

    CgroupMounts mounts() {
        List<Hierarchy> hierarchies = new ArrayList<>();
        rootsByMountPoint.forEach((mountPoint, root) -> {
            if (machine.version == CgroupVersion.V2 || !root.enabledForChildren.isEmpty()) {
                hierarchies.add(
                        root.enabledForChildren.contains(Controller.MEMORY) ? 0 : hierarchies.size(),
                        new Hierarchy(Set.of(namesOf(mountPoint).split(",", -1)), mountPoint, CgroupPath.ROOT, false));
            }
        });
        return new CgroupMounts(
                machine.version == CgroupVersion.V2 ? CgroupMounts.Mode.V2 : CgroupMounts.Mode.V1, hierarchies);
    }

    /** Runs a change of state under the lock, then tells the listeners of whatever it flagged. */
    void change(Runnable change) {
        List<Machine.Flag> flags;
        synchronized (machine) {
            change.run();
            flags = machine.takeFlags();
        }
        for (Machine.Flag flag : flags) {
            listeners.getOrDefault(flag.node(), List.of()).forEach(listener -> listener.accept(flag.file()));
        }
    }

    Watch addFault(BiPredicate<CgroupPath, String> matches, Errno errno) {
        Fault fault = new Fault(matches, errno);
        faults.add(fault);
        return () -> faults.remove(fault);
    }

    private void injectFaults(CgroupPath path, String what) {
        for (Fault fault : faults) {
            Refusal.unless(!fault.matches().test(path, what), fault.errno());
        }
    }

    private Node node(Path directory) {
        List<String> names = new ArrayList<>();
        directory.forEach(name -> names.add(name.toString()));
        Node root = names.size() < 2 ? null : rootsByMountPoint.get(Path.of("/", names.get(0), names.get(1)));
        if (root == null) {
            throw new Refusal(Errno.ENOENT);
        }
        return machine.find(root, names.subList(2, names.size()));
    }

    private Node parentOf(Path entry) {
        return node(Objects.requireNonNullElse(entry.getParent(), entry));
    }

    private static String nameOf(Path entry) {
        return String.valueOf(entry.getFileName());
    }

    private FileTable.ControlFile controlFile(Node node, Path file) {
        return files.find(node, nameOf(file)).orElseThrow(() -> new Refusal(Errno.ENOENT));
    }

    @Override
    public String read(Path file) throws KernelException {
        synchronized (machine) {
            try {
                if (file.startsWith("/proc")) {
                    Refusal.unless(file.endsWith("swaps") || file.endsWith("cgroup"), Errno.ENOENT);
                    return readProc(file.getName(1).toString());
                }
                Node node = parentOf(file);
                String text = controlFile(node, file).reader().apply(node).toString();
                return text.isEmpty() ? text : text + "\n";
            } catch (Refusal refusal) {
                throw new KernelException(refusal.errno(), "read " + file);
            }
        }
    }

    /** The table of swap areas, or a process's cgroups. */
    private String readProc(String entry) {
        if (entry.equals("swaps")) {
            return "Filename\n" + (machine.hasSwap ? "/swapfile\n" : "");
        }
        boolean self = entry.equals("self");
        Refusal.unless(self || entry.matches("[0-9]+"), Errno.ENOENT);
        Refusal.unless(self || machine.processes.isAlive(Integer.parseInt(entry)), Errno.ENOENT);
        StringBuilder lines = new StringBuilder();
        rootsByMountPoint.forEach((mountPoint, root) -> lines.append("0:")
                .append(namesOf(mountPoint))
                .append(':')
                .append(self ? root.path : machine.placeOf(root, Integer.parseInt(entry)).path)
                .append('\n'));
        return lines.toString();
    }

    @Override
    public void write(Path file, String text) throws KernelException {
        write(file, text, true);
    }

    void write(Path file, String text, boolean subjectToFaults) throws KernelException {
        try {
            change(() -> {
                Node node = parentOf(file);
                FileTable.ControlFile controlFile = controlFile(node, file);
                if (subjectToFaults) {
                    injectFaults(node.path, nameOf(file));
                }
                controlFile.writer().accept(node, text.strip());
                machine.flag(node, nameOf(file));
            });
        } catch (Refusal refusal) {
            throw new KernelException(refusal.errno(), "write \"" + text + "\" to " + file);
        }
    }

    @Override
    public boolean exists(Path entry) {
        if (entry.startsWith("/proc") || rootsByMountPoint.containsKey(entry)) {
            return true;
        }
        synchronized (machine) {
            try {
                return holds(parentOf(entry), nameOf(entry));
            } catch (Refusal noParent) {
                return false;
            }
        }
    }

    private boolean holds(Node node, String name) {
        return node.children.containsKey(name) || files.find(node, name).isPresent();
    }

    @Override
    public List<String> directories(Path directory) throws KernelException {
        synchronized (machine) {
            try {
                return List.copyOf(node(directory).children.keySet());
            } catch (Refusal refusal) {
                throw new KernelException(refusal.errno(), "list " + directory);
            }
        }
    }

    @Override
    public void mkdir(Path directory) throws KernelException {
        try {
            change(() -> {
                Node parent = parentOf(directory);
                Refusal.unless(!holds(parent, nameOf(directory)), Errno.EEXIST);
                Node child = new Node(parent.path.child(nameOf(directory)), parent);
                injectFaults(child.path, SimulatedKernel.MKDIR);
                if (machine.version == CgroupVersion.V1) {
                    child.enabledForChildren.addAll(parent.enabledForChildren);
                    child.memory.swappiness = parent.memory.swappiness;
                }
                parent.children.put(child.path.name(), child);
            });
        } catch (Refusal refusal) {
            throw new KernelException(refusal.errno(), "create " + directory);
        }
    }

    @Override
    public void rmdir(Path directory) throws KernelException {
        try {
            change(() -> {
                Node node = node(directory);
                injectFaults(node.path, SimulatedKernel.RMDIR);
                boolean removable = node.parent != null
                        && node.children.isEmpty()
                        && machine.members(node).isEmpty();
                Refusal.unless(removable, Errno.EBUSY);
                parentOf(directory).children.remove(node.path.name());
                listeners.remove(node);
            });
        } catch (Refusal refusal) {
            throw new KernelException(refusal.errno(), "remove " + directory);
        }
    }

    @Override
    public void kill(int pid) {
        change(() -> machine.kill(pid));
    }

    @Override
    public Bytes pageSize() {
        return new Bytes(Machine.PAGE_BYTES);
    }

    @Override
    public Watch onModified(Path directory, Consumer<Optional<String>> listener) throws KernelException {
        return listen(directory, file -> {
            // Only an eventfd hears of it.
            if (!file.equals(V1Files.OOM_CONTROL)) {
                listener.accept(Optional.of(file));
            }
        });
    }

    @Override
    public Watch onOutOfMemory(Path directory, Runnable listener) throws KernelException {
        return listen(directory, file -> {
            if (file.equals(V1Files.OOM_CONTROL)) {
                listener.run();
            }
        });
    }

    /** Nothing is reclaimed here but on request. */
    @Override
    public Watch onMemoryPressure(Path directory, Runnable listener) {
        return () -> {};
    }

    private Watch listen(Path directory, Consumer<String> listener) throws KernelException {
        synchronized (machine) {
            try {
                List<Consumer<String>> ofNode =
                        listeners.computeIfAbsent(node(directory), node -> new CopyOnWriteArrayList<>());
                ofNode.add(listener);
                return () -> ofNode.remove(listener);
            } catch (Refusal refusal) {
                throw new KernelException(refusal.errno(), "watch " + directory);
            }
        }
    }

    /** Simulated inodes never leave memory. */
    @Override
    public Watch pin(Path file) {
        return () -> {};
    }

    /** No time passes here. A kill is counted before it is announced; a watch tells of one refused fork only. */
    @Override
    public Watch after(Duration delay, Runnable callback) {
        return () -> {};
    }
}

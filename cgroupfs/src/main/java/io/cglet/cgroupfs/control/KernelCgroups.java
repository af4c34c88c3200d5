package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.settings.Storable;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.watch.Watch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** What v1 and v2 do alike. */
public abstract sealed class KernelCgroups implements Cgroups permits V1Cgroups, V2Cgroups {

    static final String MEMORY_STAT = "memory.stat";

    private static final int MAX_KILL_ROUNDS = 16;

    final Tree tree;

    KernelCgroups(Tree tree) {
        this.tree = tree;
    }

    public static Cgroups over(Kernel kernel, CgroupMounts mounts) {
        return over(new Tree(kernel, mounts, List.of(), new HashSet<>()));
    }

    private static Cgroups over(Tree tree) {
        return tree.mounts().version() == CgroupVersion.V1 ? new V1Cgroups(tree) : new V2Cgroups(tree);
    }

    abstract Convergence write(List<CgroupTarget> parentsFirst);

    /** Whether any process is in the subtree. */
    abstract boolean isPopulated(CgroupPath path) throws KernelException;

    abstract void killSubtree(CgroupPath path) throws KernelException;

    /** Called for a subtree that has been found empty, before it is reused or removed. */
    abstract void thaw(CgroupPath path) throws KernelException;

    /** The figure that has to fit under a limit. */
    abstract long memoryInUse(Directory memory) throws KernelException;

    /** Swap does not count as a way out: a limit is not met by swapping. */
    abstract long reclaimableBytes(Directory memory) throws KernelException;

    abstract void reclaim(Directory memory, long aimBytes) throws KernelException;

    @Override
    public CgroupVersion version() {
        return tree.mounts().version();
    }

    @Override
    public boolean exists(CgroupPath path) {
        return tree.everywhere(path).stream().anyMatch(Directory::exists);
    }

    @Override
    public List<CgroupPath> children(CgroupPath path) throws KernelException {
        Set<CgroupPath> children = new TreeSet<>();
        for (Directory directory : tree.everywhere(path)) {
            directory.children().forEach(child -> children.add(child.path()));
        }
        return List.copyOf(children);
    }

    @Override
    public void create(CgroupPath path) throws KernelException {
        tree.make(path, new ArrayList<>());
    }

    @Override
    public Convergence converge(List<CgroupTarget> parentsFirst) {
        synchronized (tree.reclaiming()) {
            return write(parentsFirst);
        }
    }

    @Override
    public Cpuset effectiveCpuset(CgroupPath path) throws KernelException {
        return Cpusets.effective(tree, path);
    }

    @Override
    public boolean reclaimTo(CgroupPath path, Bytes limit) throws KernelException {
        tree.requireOurs(path);
        Directory memory = tree.of(Controller.MEMORY, path);
        long limitBytes =
                Storable.memory(Limit.of(limit), tree.kernel().pageSize()).orElse(Long.MAX_VALUE);
        long inUse = memoryInUse(memory);
        if (inUse <= limitBytes) {
            return true;
        }
        long headroom = limitBytes - Math.max(0, inUse - reclaimableBytes(memory));
        if (headroom < 0) {
            return false;
        }
        // Somewhat below the limit, or a busy cache would be over it again before the limit is written.
        reclaim(memory, limitBytes - Math.min(limitBytes / 10, headroom / 2));
        return memoryInUse(memory) <= limitBytes;
    }

    /**
     * Lowers limits that reclaim and do not kill, in the order given, and puts them back in reverse. A pass leaves them
     * alone meanwhile.
     */
    void reclaimByLowering(Directory memory, List<String> files, long aimBytes) throws KernelException {
        synchronized (tree.reclaiming()) {
            if (!tree.reclaiming().add(memory.path())) {
                return;
            }
        }
        try {
            lowerAndRestore(memory, files, aimBytes);
        } finally {
            synchronized (tree.reclaiming()) {
                tree.reclaiming().remove(memory.path());
            }
        }
    }

    private static void lowerAndRestore(Directory memory, List<String> files, long aimBytes) throws KernelException {
        if (files.isEmpty()) {
            return;
        }
        String file = files.get(0);
        String before = memory.read(file).orElse("0");
        boolean lowered;
        try {
            lowered = Differences.number(before) > aimBytes && memory.writeIfPresent(file, Long.toString(aimBytes));
        } catch (KernelException e) {
            // v1 reclaims what it can and then keeps the old limit.
            e.rethrowUnless(Errno.EBUSY);
            return;
        }
        try {
            lowerAndRestore(memory, files.subList(1, files.size()), aimBytes);
        } finally {
            if (lowered) {
                memory.writeIfPresent(file, before);
            }
        }
    }

    @Override
    public void attach(CgroupPath path, int pid) throws KernelException {
        if (pid <= 0) {
            // To the kernel 0 means the writer.
            throw new KernelException(Errno.EINVAL, "move process " + pid + " to " + path);
        }
        for (Directory directory : tree.everywhere(path)) {
            directory.write(Directory.PROCS, Integer.toString(pid));
        }
    }

    @Override
    public List<Integer> processes(CgroupPath path) throws KernelException {
        Set<Integer> pids = new TreeSet<>();
        for (Directory directory : tree.everywhere(path)) {
            pids.addAll(directory.processes());
        }
        return List.copyOf(pids);
    }

    @Override
    public Optional<CgroupPath> cgroupOf(int pid) throws KernelException {
        try {
            return tree.mounts().primary().placeOf(cgroupsOf(Integer.toString(pid)));
        } catch (KernelException e) {
            if (e.errno() == Errno.ENOENT || e.errno() == Errno.ESRCH) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private String cgroupsOf(String process) throws KernelException {
        return tree.kernel().read(Path.of("/proc", process, "cgroup"));
    }

    @Override
    public boolean kill(CgroupPath path) throws KernelException {
        tree.requireOurs(path);
        if (tree.mounts()
                .primary()
                .placeOf(cgroupsOf("self"))
                .filter(own -> own.startsWith(path))
                .isPresent()) {
            throw new KernelException(Errno.EPERM, "kill the cgroup " + path).because("cglet itself runs in it");
        }
        if (isPopulated(path)) {
            killSubtree(path);
            if (isPopulated(path)) {
                return false;
            }
        }
        thaw(path);
        return true;
    }

    /**
     * Signals until a reading of the lists shows nobody new. Under a freezer that comes soon: a child is born frozen,
     * and a parent with SIGKILL pending cannot fork.
     */
    void killOneByOne(CgroupPath path) throws KernelException {
        Set<Integer> signalled = new HashSet<>();
        boolean more = true;
        for (int round = 0; more && round < MAX_KILL_ROUNDS; round++) {
            more = false;
            for (Directory directory : tree.everywhere(path)) {
                more |= directory.killUnsignalled(signalled);
            }
        }
    }

    @Override
    public void remove(CgroupPath path) throws KernelException {
        tree.requireOurs(path);
        if (isPopulated(path)) {
            throw new KernelException(Errno.EBUSY, "remove the cgroup " + path)
                    .because("processes are still in it or below it; they have to be killed first");
        }
        beforeRemoval(path);
        List<Directory> tops = new ArrayList<>(tree.everywhere(path));
        tree.mounts().unused().forEach(hierarchy -> tops.add(new Directory(tree, hierarchy, path)));
        for (Directory top : tops) {
            List<Directory> subtree = top.subtree();
            for (int i = subtree.size() - 1; i >= 0; i--) {
                subtree.get(i).remove();
            }
        }
    }

    void beforeRemoval(CgroupPath path) throws KernelException {}

    @Override
    public CgroupReader reader() {
        return CgroupReader.over(tree.kernel(), tree.mounts());
    }

    @Override
    public Optional<Counters> counters(CgroupPath path) throws KernelException {
        Counters counters = totals(path);
        return exists(path) ? Optional.of(counters) : Optional.empty();
    }

    /**
     * v1 counts an event in one cgroup alone. v2 does that too or counts it in the ancestors as well, depending on the
     * kernel and on mount options; as only leaves hold processes, the larger figure is right either way.
     */
    private Counters totals(CgroupPath path) throws KernelException {
        long killsBelow = 0;
        long hitsBelow = 0;
        Set<CgroupPath> children = new HashSet<>();
        for (Controller controller : version() == CgroupVersion.V1
                ? List.of(Controller.MEMORY, Controller.PIDS)
                : List.of(Controller.MEMORY)) {
            tree.of(controller, path).children().forEach(child -> children.add(child.path()));
        }
        for (CgroupPath child : children) {
            Counters below = totals(child);
            killsBelow += below.oomKills();
            hitsBelow += below.pidsLimitHits();
        }
        return new Counters(
                total(Counter.oomKills(version()), path, killsBelow), total(Counter.PIDS_LIMIT_HITS, path, hitsBelow));
    }

    private long total(Counter counter, CgroupPath path, long below) throws KernelException {
        long own = counter.read(tree.of(counter.controller(), path));
        return version() == CgroupVersion.V1 ? own + below : Math.max(own, below);
    }

    @Override
    public Watch watch(CgroupPath path, Consumer<CgroupSignal> listener) throws KernelException {
        if (!exists(path)) {
            throw new KernelException(Errno.ENOENT, "watch the cgroup " + path);
        }
        return CgroupWatch.start(tree, path, listener);
    }

    @Override
    public Cgroups confinedTo(CgroupPath top) {
        return over(tree.confinedTo(top));
    }

    /** The cgroup itself or, if it is not there yet, its nearest ancestor that is. */
    static Directory nearest(Directory directory) {
        return directory.exists() || directory.path().isRoot() ? directory : nearest(directory.parent());
    }
}

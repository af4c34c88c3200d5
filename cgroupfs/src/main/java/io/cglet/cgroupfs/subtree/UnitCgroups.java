package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.systemd.UnitProperties;
import io.cglet.cgroupfs.watch.Watch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Cgroups that are systemd's slices and scopes. Values are written directly, at once and in a safe order, and systemd
 * is then told the same, since at each reload it writes what it was last told.
 */
final class UnitCgroups implements Cgroups {
    private final Cgroups direct;
    private final CgroupPath root;
    private final UnitQueue queue;
    private final Map<CgroupPath, CgroupSettings> lastAsked = new ConcurrentHashMap<>();

    /** Only the units in {@code root} are told of. */
    UnitCgroups(Cgroups direct, CgroupPath root, UnitQueue queue) {
        this.direct = direct;
        this.root = root;
        this.queue = queue;
    }

    @Override
    public Convergence converge(List<CgroupTarget> parentsFirst) {
        Convergence result = write(parentsFirst);
        List<Convergence.Change> changes = new ArrayList<>(result.changes());
        List<Convergence.Failure> failures = new ArrayList<>(result.failures());
        for (CgroupTarget target : parentsFirst) {
            CgroupPath path = target.path();
            if (target.only().isPresent() || !isUnit(path)) {
                continue;
            }
            boolean same = target.settings().equals(lastAsked.put(path, target.settings()));
            if (queue.takeTouchedBySystemd(path) && same) {
                changes.removeIf(change -> change.path().equals(path));
            }
            queue.failure(path).ifPresent(why -> failures.add(new Convergence.Failure(path, Optional.empty(), why)));
            Map<String, String> properties = UnitProperties.of(target.settings(), version());
            if (result.heldBack().stream().anyMatch(held -> held.path().equals(path))) {
                properties.remove(UnitProperties.MEMORY_MAX); // systemd would write it, and the kernel would kill
            }
            queue.set(path, properties);
        }
        return new Convergence(result.created(), changes, result.heldBack(), failures);
    }

    /**
     * While systemd sets up a slice, it takes the controllers from the children that it has yet to hear of. That can fall
     * between their enabling and a write, so only what fails twice is a failure.
     */
    private Convergence write(List<CgroupTarget> parentsFirst) {
        Convergence first = direct.converge(parentsFirst);
        if (first.failures().isEmpty()) {
            return first;
        }
        Convergence second = direct.converge(parentsFirst);
        return new Convergence(
                Stream.concat(first.created().stream(), second.created().stream())
                        .toList(),
                Stream.concat(first.changes().stream(), second.changes().stream())
                        .toList(),
                second.heldBack(),
                second.failures());
    }

    /** A scope is a unit only from when a container runtime has put a process in it. */
    private boolean isUnit(CgroupPath path) {
        try {
            return path.startsWith(root)
                    && (Slices.isSlice(path)
                            || (Slices.isScope(path)
                                    && !(processes(path).isEmpty()
                                            && direct.children(path).isEmpty())));
        } catch (KernelException e) {
            return false; // writing to it has failed too, and that is reported
        }
    }

    /** A slice counts as present until it has stopped, or its stop would remove a successor of the same name. */
    @Override
    public boolean exists(CgroupPath path) {
        return direct.exists(path) || queue.stopping().contains(path);
    }

    @Override
    public List<CgroupPath> children(CgroupPath path) throws KernelException {
        Set<CgroupPath> children = new TreeSet<>(direct.children(path));
        queue.stopping().stream().filter(unit -> unit.parent().equals(path)).forEach(children::add);
        return List.copyOf(children);
    }

    @Override
    public boolean kill(CgroupPath path) throws KernelException {
        boolean empty = direct.kill(path);
        boolean stopping = queue.stopping().contains(path);
        Optional<String> failure = queue.failure(path).filter(any -> stopping);
        if (failure.isPresent()) {
            throw new KernelException(Errno.EIO, "stop " + path.name()).because(failure.get());
        }
        return empty && !stopping;
    }

    @Override
    public void remove(CgroupPath path) throws KernelException {
        direct.remove(path);
        lastAsked.keySet().removeIf(unit -> unit.startsWith(path));
        queue.forget(path);
    }

    @Override
    public Cgroups confinedTo(CgroupPath top) {
        return new UnitCgroups(direct.confinedTo(top), root, queue);
    }

    @Override
    public CgroupVersion version() {
        return direct.version();
    }

    @Override
    public Set<Setting> enforceable(CgroupPath path) throws KernelException {
        return direct.enforceable(path);
    }

    @Override
    public void create(CgroupPath path) throws KernelException {
        direct.create(path);
    }

    @Override
    public Cpuset effectiveCpuset(CgroupPath path) throws KernelException {
        return direct.effectiveCpuset(path);
    }

    @Override
    public boolean reclaimTo(CgroupPath path, Bytes limit) throws KernelException {
        return direct.reclaimTo(path, limit);
    }

    @Override
    public boolean reclaimCold(CgroupPath path, Bytes amount) throws KernelException {
        return direct.reclaimCold(path, amount);
    }

    @Override
    public void attach(CgroupPath path, int pid) throws KernelException {
        direct.attach(path, pid);
    }

    @Override
    public List<Integer> processes(CgroupPath path) throws KernelException {
        return direct.processes(path);
    }

    @Override
    public Optional<CgroupPath> cgroupOf(int pid) throws KernelException {
        return direct.cgroupOf(pid);
    }

    @Override
    public CgroupReader reader() {
        return direct.reader();
    }

    @Override
    public Bytes chargedWorkingSet(CgroupPath path) throws KernelException {
        return direct.chargedWorkingSet(path);
    }

    @Override
    public Optional<Counters> counters(CgroupPath path) throws KernelException {
        return direct.counters(path);
    }

    @Override
    public Watch watch(CgroupPath path, Consumer<CgroupSignal> listener) throws KernelException {
        return direct.watch(path, listener);
    }

    @Override
    public Watch watchShortage(CgroupPath path, Runnable listener) throws KernelException {
        return direct.watchShortage(path, listener);
    }

    @Override
    public void enableAbove(CgroupPath path, Controller controller) {
        direct.enableAbove(path, controller);
    }

    @Override
    public Set<Controller> enabledForChildren(CgroupPath path) throws KernelException {
        return direct.enabledForChildren(path);
    }

    @Override
    public void disableForChildren(CgroupPath path, Set<Controller> controllers) throws KernelException {
        direct.disableForChildren(path, controllers);
    }
}

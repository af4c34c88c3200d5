package io.cglet.agent.app.observe;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tells when a cgroup is made directly below one of a changing set. For one thread. */
public final class NewCgroups implements AutoCloseable {
    private final Watcher watcher;
    private final List<Hierarchy> hierarchies;
    private final Map<Path, Watch> watches = new HashMap<>();

    public NewCgroups(CgroupMounts mounts, Watcher watcher) {
        this.watcher = watcher;
        // On v1 a runtime makes the cgroup in one hierarchy after another.
        hierarchies = Stream.of(Controller.MEMORY, Controller.IO)
                .flatMap(it -> mounts.hierarchyOf(it).stream())
                .distinct()
                .toList();
    }

    /** {@code onArrival} runs on the watcher's thread, and once now if a watch is new, since one may have been missed. */
    public void follow(List<CgroupPath> parents, Runnable onArrival) {
        Set<Path> wanted = parents.stream()
                .flatMap(path -> hierarchies.stream().flatMap(it -> it.directory(path).stream()))
                .collect(Collectors.toSet());
        for (Path folder : List.copyOf(watches.keySet())) {
            if (!wanted.remove(folder)) {
                Objects.requireNonNull(watches.remove(folder)).close();
            }
        }
        for (Path folder : wanted) {
            try {
                watches.put(folder, watcher.onChange(folder, change -> {
                    if (change.kind() == FileChange.Kind.CREATED || change.kind() == FileChange.Kind.OVERFLOW) {
                        onArrival.run();
                    }
                }));
                onArrival.run();
            } catch (KernelException goneOrOutOfWatches) {
                // It is tried again at the next list, which comes within seconds anyway.
            }
        }
    }

    @Override
    public void close() {
        watches.values().forEach(Watch::close);
        watches.clear();
    }
}

package io.cglet.agent.app.observe;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Tells when a cgroup is made directly below one of a changing set. For one thread. */
public final class NewCgroups implements AutoCloseable {
    private final Watcher watcher;
    private final List<Hierarchy> hierarchies;
    private final Map<Path, Watch> watches = new HashMap<>();

    /** A cgroup that is made again at the same path needs a new watch. */
    private final Set<Path> removed = ConcurrentHashMap.newKeySet();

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
        follow(parents, created -> onArrival.run(), () -> {}, onArrival);
    }

    /** The same, with the new cgroup's path, and with removals too. */
    public void follow(
            List<CgroupPath> parents, Consumer<CgroupPath> onCreated, Runnable onRemoved, Runnable onMissed) {
        Map<Path, CgroupPath> wanted = new HashMap<>();
        parents.forEach(path ->
                hierarchies.forEach(it -> it.directory(path).ifPresent(folder -> wanted.put(folder, path))));
        for (Path folder : List.copyOf(watches.keySet())) {
            if (removed.remove(folder) || wanted.remove(folder) == null) {
                Objects.requireNonNull(watches.remove(folder)).close();
            }
        }
        removed.retainAll(watches.keySet());
        wanted.forEach((folder, parent) -> {
            try {
                watches.put(folder, watcher.onChange(folder, change -> {
                    switch (change.kind()) {
                        case CREATED -> onCreated.accept(parent.child(change.name()));
                        case OVERFLOW -> onMissed.run();
                        case REMOVED -> {
                            removed.add(folder.resolve(change.name()));
                            onRemoved.run();
                        }
                        default -> {}
                    }
                }));
                onMissed.run();
            } catch (KernelException goneOrOutOfWatches) {
                // It is tried again at the next list, which comes within seconds anyway.
            }
        });
    }

    @Override
    public void close() {
        watches.values().forEach(Watch::close);
        watches.clear();
    }
}

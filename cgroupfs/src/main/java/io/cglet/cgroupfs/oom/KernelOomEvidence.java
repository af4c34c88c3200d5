package io.cglet.cgroupfs.oom;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.kernel.LinuxKernel;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.settings.ControlFiles;
import io.cglet.cgroupfs.stats.Fields;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** The running kernel's log and memory controller. It changes no setting. */
public final class KernelOomEvidence implements OomEvidence, AutoCloseable {
    private static final int LEAST_TO_PRUNE = 64;

    /** v1 has no count of shortages, but adds each to the eventfds of the cgroup and of all below it. */
    private static final class Subscription {
        final Descriptor event;
        final Object inode;
        long count;

        Subscription(Descriptor event, Object inode) {
            this.event = event;
            this.inode = inode;
        }
    }

    private final Optional<Hierarchy> memory;
    private final boolean v1;
    private final Optional<KernelLog> log;
    private final Map<Path, Subscription> subscriptions = new HashMap<>();
    private int pruneAt = LEAST_TO_PRUNE;

    private volatile Consumer<OomReport> listener = report -> {};

    public KernelOomEvidence(CgroupMounts mounts, Watcher watcher, Clock clock) {
        memory = mounts.hierarchyOf(Controller.MEMORY);
        v1 = mounts.version() == CgroupVersion.V1;
        log = openLog(watcher, clock, report -> listener.accept(report));
    }

    @Override
    public void onKill(Consumer<OomReport> next) {
        listener = next;
    }

    private static Optional<KernelLog> openLog(Watcher watcher, Clock clock, Consumer<OomReport> onKill) {
        try {
            return Optional.of(new KernelLog(watcher, clock, onKill));
        } catch (KernelException unreadable) {
            return Optional.empty();
        }
    }

    @Override
    public List<OomReport> reports() {
        return log.map(KernelLog::reports).orElse(List.of());
    }

    @Override
    public OptionalLong shortages(CgroupPath path) {
        if (v1) {
            return directory(path).map(this::notifications).orElse(OptionalLong.empty());
        }
        return read(path, "memory.events.local").stream()
                .flatMap(String::lines)
                .filter(line -> line.startsWith("oom "))
                .mapToLong(line -> Long.parseLong(line.substring("oom ".length())))
                .findFirst();
    }

    private synchronized OptionalLong notifications(Path directory) {
        try {
            Object inode = Files.getAttribute(directory, "unix:ino");
            Subscription known = subscriptions.get(directory);
            if (known == null || !known.inode.equals(inode)) {
                prune();
                known = new Subscription(LinuxKernel.oomEventfd(directory), inode);
                Optional.ofNullable(subscriptions.put(directory, known)).ifPresent(old -> old.event.close());
            }
            known.count += known.event.takeCount();
            return OptionalLong.of(known.count);
        } catch (IOException goneOrRefused) {
            return OptionalLong.empty();
        }
    }

    private void prune() {
        if (subscriptions.size() >= pruneAt) {
            for (Path directory : List.copyOf(subscriptions.keySet())) {
                if (!Files.exists(directory)) {
                    Objects.requireNonNull(subscriptions.remove(directory))
                            .event
                            .close();
                }
            }
            pruneAt = subscriptions.size() + LEAST_TO_PRUNE;
        }
    }

    @Override
    public boolean shortagesAreInherited() {
        return v1;
    }

    @Override
    public Limit memoryLimit(CgroupPath path) {
        return Fields.limit(read(path, v1 ? ControlFiles.V1_MEMORY_MAX : ControlFiles.V2_MEMORY_MAX)
                .orElse(""));
    }

    @Override
    public boolean killsWholeGroup(CgroupPath path) {
        return read(path, "memory.oom.group").equals(Optional.of("1"));
    }

    private Optional<Path> directory(CgroupPath path) {
        return memory.flatMap(hierarchy -> hierarchy.directory(path));
    }

    private Optional<String> read(CgroupPath path, String file) {
        return directory(path).flatMap(directory -> {
            try (Descriptor descriptor = Descriptor.openForReading(directory.resolve(file))) {
                return Optional.of(descriptor.readAll().strip());
            } catch (KernelException goneOrLacking) {
                return Optional.empty();
            }
        });
    }

    @Override
    public synchronized void close() {
        log.ifPresent(KernelLog::close);
        subscriptions.values().forEach(it -> it.event.close());
        subscriptions.clear();
    }
}

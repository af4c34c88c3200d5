package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.settings.ControlFiles;
import io.cglet.cgroupfs.watch.Watch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Turns the kernel's notifications about one cgroup into signals. */
final class CgroupWatch implements Watch {
    private static final Duration FIRST_RECHECK = Duration.ofMillis(5);
    private static final Duration LAST_RECHECK = Duration.ofSeconds(5);
    private static final Duration REFUSED_FORK_INTERVAL = Duration.ofSeconds(1);
    private static final Set<String> SETTINGS_FILES = settingsFiles();

    private final Tree tree;
    private final CgroupPath path;
    private final Consumer<CgroupSignal> listener;
    private final Counter oomKills;
    private final Map<Counter, Long> lastSeen = new ConcurrentHashMap<>();
    private final List<Watch> parts = new CopyOnWriteArrayList<>();
    private Watch recheck = () -> {};
    private volatile boolean rateLimited;
    private volatile boolean closed;

    private CgroupWatch(Tree tree, CgroupPath path, Consumer<CgroupSignal> listener) {
        this.tree = tree;
        this.path = path;
        this.listener = listener;
        this.oomKills = Counter.oomKills(tree.mounts().version());
    }

    static Watch start(Tree tree, CgroupPath path, Consumer<CgroupSignal> listener) throws KernelException {
        CgroupWatch watch = new CgroupWatch(tree, path, listener);
        try {
            watch.subscribe();
        } catch (KernelException e) {
            watch.close();
            throw e;
        }
        return watch;
    }

    private static Set<String> settingsFiles() {
        Set<String> files = new HashSet<>(List.of(V2Controllers.SUBTREE_CONTROL, V1Writer.SWAPPINESS));
        for (CgroupVersion version : CgroupVersion.values()) {
            version.render(CgroupSettings.DEFAULTS, new Bytes(1)).forEach(value -> files.add(value.file()));
        }
        // Another scale for cpu.weight.
        files.add("cpu.weight.nice");
        files.addAll(List.of(ControlFiles.CPUSET_CPUS, ControlFiles.CPUSET_MEMS));
        return files;
    }

    private static boolean holdsSetting(String file) {
        return SETTINGS_FILES.contains(file)
                || (file.startsWith(ControlFiles.HUGETLB_PREFIX) && !file.contains("events"));
    }

    private void subscribe() throws KernelException {
        for (Counter counter : List.of(oomKills, Counter.PIDS_LIMIT_HITS)) {
            Directory directory = tree.of(counter.controller(), path);
            lastSeen.put(counter, counter.read(directory));
            if (directory.has(counter.file())) {
                parts.add(
                        counter.equals(oomKills) && tree.mounts().version() == CgroupVersion.V1
                                ? tree.kernel().onOutOfMemory(directory.location(), () -> followOom(FIRST_RECHECK))
                                : tree.kernel().pin(directory.location().resolve(counter.file())));
            }
        }
        Set<Path> watched = new HashSet<>();
        for (Setting setting : Setting.values()) {
            Directory directory = tree.of(setting.controller(), path);
            if (directory.exists() && watched.add(directory.location())) {
                parts.add(tree.kernel().onModified(directory.location(), this::modified));
            }
        }
    }

    private void modified(Optional<String> file) {
        if (file.map(CgroupWatch::holdsSetting).orElse(true)) {
            signal(CgroupSignal.SETTINGS_WRITTEN);
        }
        if (file.map(oomKills.file()::equals).orElse(true)) {
            check(oomKills);
        }
        if (!rateLimited && file.map(Counter.PIDS_LIMIT_HITS.file()::equals).orElse(true)) {
            followRefusedForks();
        }
    }

    /** A fork bomb has pids.events flagged a hundred times a second, and must not wake the listener as often. */
    private void followRefusedForks() {
        rateLimited = !closed && check(Counter.PIDS_LIMIT_HITS);
        if (rateLimited) {
            tree.kernel().after(REFUSED_FORK_INTERVAL, this::followRefusedForks);
        }
    }

    /** v1 announces the shortage, then picks a victim and prints its report, and only then counts the kill. */
    private void followOom(Duration delay) {
        check(oomKills);
        synchronized (this) {
            recheck.close();
            if (!closed && delay.compareTo(LAST_RECHECK) < 0) {
                recheck = tree.kernel().after(delay, () -> followOom(delay.multipliedBy(2)));
            }
        }
    }

    /** A cache that sits at its limit has memory.events flagged a hundred times a second, with no new kill. */
    private boolean check(Counter counter) {
        try {
            Long count = counter.read(tree.of(counter.controller(), path));
            boolean rose = !count.equals(lastSeen.put(counter, count)) && count > 0;
            if (rose) {
                signal(CgroupSignal.COUNTERS_ROSE);
            }
            return rose;
        } catch (KernelException e) {
            // The listener will read the counters, and can report the error.
            signal(CgroupSignal.COUNTERS_ROSE);
            return false;
        }
    }

    private void signal(CgroupSignal signal) {
        if (!closed) {
            listener.accept(signal);
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
            recheck.close();
        }
        parts.forEach(Watch::close);
    }
}

package io.cglet.agent.managers.eviction;

import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Works out who adds to a file system, without a walk of it. A pod is charged no more than it has been seen to add, so
 * one that rewrites its files, or writes to another disk, is charged nothing. It blocks, and is for one thread at a time.
 */
public final class DiskWriters {
    private static final Duration WINDOW = Duration.ofMillis(250);

    /** For how long before a window a pod is taken to have created files as it did in the window. */
    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(5);

    /** Its counts include those of every service that has ended. */
    private static final CgroupPath INIT = CgroupPath.of("/init.scope");

    private record Before(long available, Map<CgroupPath, Long> kept, Moment at) {}

    private final Sensors sensors;
    private final Path folder;
    private final boolean inodes;
    private final Map<CgroupPath, Long> byPod = new HashMap<>();
    private final Map<CgroupPath, Long> byOutsider = new HashMap<>();
    private Optional<Before> before = Optional.empty();
    private Map<CgroupPath, Long> written = Map.of();
    private Map<CgroupPath, Map<Object, Long>> openFiles = Map.of();

    /** Of the bytes, or else the inodes, of the file system that holds the folder. */
    public DiskWriters(Sensors sensors, Path folder, boolean inodes) {
        this.sensors = sensors;
        this.folder = folder;
        this.inodes = inodes;
    }

    public Path folder() {
        return folder;
    }

    /**
     * Shares out what has been used since the last call, and returns the level.
     *
     * @param kept by each pod's cgroup, what it has in folders that go with it
     */
    public SignalObservation update(Map<CgroupPath, Long> kept, Margin margin, Moment now) {
        byPod.keySet().retainAll(kept.keySet());
        SignalObservation level = inodes ? countInodes(kept, margin, now) : countBytes(kept);
        long fall = fallTo(level);
        if (fall < 0) {
            byPod.replaceAll((pod, amount) -> Math.max(0, amount + fall)); // it may be theirs that was deleted
        }
        if (level.available() >= margin.ample()) {
            byOutsider.clear();
        }
        before = Optional.of(new Before(level.available(), kept, now));
        return level;
    }

    /** What a pod has added outside its own folders. */
    public long stayingOf(CgroupPath pod) {
        return byPod.getOrDefault(pod, 0L);
    }

    /** The cgroup outside the pods that wrote most while the file system filled, and how much. */
    public Optional<Map.Entry<CgroupPath, Long>> largestOutsider() {
        return byOutsider.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::copyOf);
    }

    private long fallTo(SignalObservation level) {
        return before.map(it -> it.available() - level.available()).orElse(0L);
    }

    /** A pod added at least what its open files grew by, and at least what all others' writes cannot explain. */
    private SignalObservation countBytes(Map<CgroupPath, Long> kept) {
        Map<CgroupPath, Long> counts = sensors.bytesWritten(kept.keySet());
        Map<CgroupPath, Map<Object, Long>> files = new HashMap<>();
        kept.keySet().forEach(pod -> files.put(pod, sensors.openFiles(pod, folder)));
        SignalObservation level = SignalObservation.ofBytes(sensors.diskOf(folder));
        long fall = fallTo(level);
        Map<CgroupPath, Long> rises = new HashMap<>();
        counts.forEach((cgroup, count) -> rises.put(cgroup, Math.max(0, count - written.getOrDefault(cgroup, 0L))));
        long all = rises.values().stream().reduce(0L, Long::sum);
        files.forEach((pod, sizes) -> {
            Map<Object, Long> earlier = openFiles.getOrDefault(pod, Map.of());
            long grown = sizes.entrySet().stream()
                    .mapToLong(file -> file.getValue() - earlier.getOrDefault(file.getKey(), file.getValue()))
                    .sum();
            long own = rises.getOrDefault(pod, 0L);
            rises.put(pod, Math.max(grown, Math.min(own, fall - (all - own))));
        });
        charge(rises, kept, fall);
        written = counts;
        openFiles = files;
        return level;
    }

    /** No counter has the files that a process makes, so they are watched for a moment while inodes run short. */
    private SignalObservation countInodes(Map<CgroupPath, Long> kept, Margin margin, Moment now) {
        boolean falling = fallTo(margin.level()) > 0 && margin.level().available() < margin.ample();
        Map<CgroupPath, Long> seen = new HashMap<>();
        if (falling) {
            sensors.filesCreated(folder, WINDOW)
                    .forEach((cgroup, count) -> seen.merge(podOr(cgroup, kept.keySet()), count, Long::sum));
        }
        seen.values().removeIf(count -> count <= 0);
        SignalObservation level = SignalObservation.ofInodes(sensors.diskOf(folder));
        long fall = fallTo(level);
        long all = seen.values().stream().reduce(0L, Long::sum);
        long elapsed = before.map(it -> now.since(it.at()).toMillis()).orElse(0L);
        long millis = Math.min(LONGEST_INTERVAL.toMillis(), elapsed);
        seen.replaceAll((cgroup, count) -> Math.min(fall * count / all, count + count * millis / WINDOW.toMillis()));
        charge(seen, kept, fall);
        return level;
    }

    private static CgroupPath podOr(CgroupPath cgroup, Set<CgroupPath> pods) {
        return pods.stream().filter(cgroup::startsWith).findFirst().orElse(cgroup);
    }

    private void charge(Map<CgroupPath, Long> added, Map<CgroupPath, Long> kept, long fall) {
        long unexplained = fall;
        for (Map.Entry<CgroupPath, Long> pod : kept.entrySet()) {
            long keptBefore = before.map(it -> it.kept().get(pod.getKey())).orElse(0L);
            long keptRise = Math.max(0, pod.getValue() - keptBefore);
            long elsewhere = Math.max(0, Math.min(fall, added.getOrDefault(pod.getKey(), 0L)) - keptRise);
            byPod.merge(pod.getKey(), elsewhere, Long::sum);
            unexplained -= keptRise + elsewhere;
        }
        for (CgroupPath writer : added.keySet()) {
            long amount = Math.min(unexplained, added.getOrDefault(writer, 0L));
            if (amount > 0 && !kept.containsKey(writer) && !writer.equals(INIT)) {
                byOutsider.merge(writer, amount, Long::sum);
            }
        }
    }
}

package io.cglet.agent.report.history;

import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Turns the kernel's running totals into a sample for each container. For one thread. */
final class Sampler {
    static final Duration INTERVAL = Duration.ofSeconds(10);

    /** A total over a longer time, as across a suspend, is no sample. */
    private static final Duration LONGEST = INTERVAL.multipliedBy(6);

    /** Memory changes without CPU time only through reclaim, so an idle container's is read at one reading in six. */
    private static final int IDLE_READINGS = 6;

    /** The first reading of a run may find a start script, so its processes are looked at again. */
    private static final Set<Integer> READINGS_OF_HEAP = Set.of(0, 2, 30);

    private static final CpuStats UNUSED =
            new CpuStats(Duration.ZERO, Duration.ZERO, Duration.ZERO, 0, 0, Duration.ZERO);

    private record Key(String podUid, String container) {}

    private record Reading(Moment at, CpuStats cpu) {}

    private static final class Track {
        Optional<Watched> seen = Optional.empty();
        Optional<Watched.Running> run = Optional.empty();
        Optional<Series> series = Optional.empty();
        Optional<Reading> last = Optional.empty();
        Optional<HeapSetting> heap = Optional.empty();
        Bytes memory = Bytes.ZERO;
        int readings;
        long uncountedRuns;
    }

    private final Gauges gauges;
    private Map<Key, Track> tracks = new HashMap<>();

    Sampler(Gauges gauges) {
        this.gauges = gauges;
    }

    List<Sample> sample(List<Watched> containers, Moment now) {
        List<Sample> samples = new ArrayList<>();
        Map<Key, Track> present = new HashMap<>();
        for (Watched container : containers) {
            Key key = new Key(container.subject().uid(), container.subject().container());
            Track track = Objects.requireNonNullElseGet(tracks.get(key), Track::new);
            present.put(key, track);
            sample(container, track, now).ifPresent(samples::add);
        }
        tracks = present;
        return samples;
    }

    private Optional<Sample> sample(Watched container, Track track, Moment now) {
        boolean newRun = container.running().isPresent() && !container.running().equals(track.run);
        long restarts = restarts(container, track, newRun);
        if (newRun) {
            track.run = container.running();
            track.readings = 0;
            track.last = track.run.flatMap(Watched.Running::startedAt).map(start -> new Reading(start, UNUSED));
        }
        Optional<Reading> before = track.last;
        Optional<HeapSetting> heapBefore = track.heap;
        boolean measured = container.running().isPresent()
                && read(container.running().get().cgroup(), track, now);
        Optional<Series> described = track.series;
        if (!track.seen.equals(Optional.of(container)) || !track.heap.equals(heapBefore)) {
            track.series = Optional.of(describe(container, track.heap));
        }
        track.seen = Optional.of(container);
        Series series = track.series.orElseThrow();
        if (measured) {
            return Optional.of(between(before.orElseThrow(), track.last.orElseThrow(), series, track.memory, restarts));
        }
        // A container that never lives until a reading is still to be found, with its limits.
        return restarts > 0 || !described.equals(track.series)
                ? Optional.of(new Sample(series, now.wall().getEpochSecond(), 0, 0, 0, 0, 0, 0, restarts))
                : Optional.empty();
    }

    /** The count and the new run may show at different readings, and are the same restart. */
    private static long restarts(Watched container, Track track, boolean newRun) {
        if (track.seen.isEmpty()) {
            return 0;
        }
        long counted = Math.max(0, container.restarts() - track.seen.get().restarts());
        if (container.restarts() == 0 && newRun && track.run.isPresent()) {
            track.uncountedRuns++;
            return 1;
        }
        long known = Math.min(counted, track.uncountedRuns);
        track.uncountedRuns -= known;
        return counted - known;
    }

    /** Says whether this reading and the last make a sample. */
    private boolean read(CgroupPath cgroup, Track track, Moment now) {
        Optional<Reading> before = track.last;
        Duration elapsed = before.map(it -> now.since(it.at())).orElse(LONGEST);
        if (elapsed.toSeconds() < 1) {
            return false;
        }
        Optional<CpuStats> cpu = gauges.cpu(cgroup);
        track.last = cpu.map(it -> new Reading(now, it));
        if (cpu.isEmpty()) {
            return false;
        }
        boolean idle =
                before.filter(it -> it.cpu().usage().equals(cpu.get().usage())).isPresent();
        if (!idle || track.readings % IDLE_READINGS == 0) {
            track.memory = gauges.workingSet(cgroup).orElse(track.memory);
        }
        if (READINGS_OF_HEAP.contains(track.readings)) {
            Optional<HeapSetting> heap = gauges.heap(cgroup);
            track.heap = heap.isPresent() || track.readings > 0 ? heap : track.heap;
        }
        track.readings++;
        // A total that fell is another run's, begun since the list of containers was made.
        return elapsed.compareTo(LONGEST) < 0
                && before.orElseThrow().cpu().usage().compareTo(cpu.get().usage()) <= 0;
    }

    private static Sample between(Reading from, Reading to, Series series, Bytes memory, long restarts) {
        long millis = to.at().since(from.at()).toMillis();
        long cpuMillis = Math.round(to.cpu().usage().minus(from.cpu().usage()).toNanos() / 1000.0 / millis);
        return new Sample(
                series,
                to.at().wall().getEpochSecond(),
                Math.round(millis / 1000.0),
                cpuMillis,
                cpuMillis,
                memory.value(),
                Math.max(0, to.cpu().periods() - from.cpu().periods()),
                Math.max(0, to.cpu().throttledPeriods() - from.cpu().throttledPeriods()),
                restarts);
    }

    private static Series describe(Watched container, Optional<HeapSetting> heap) {
        Subject subject = container.subject();
        return new Series(
                subject.key(),
                subject.container(),
                subject.initContainer(),
                container.requests(),
                container.limits(),
                container.workload(),
                heap.or(() -> container
                        .spec()
                        .flatMap(pod -> pod.spec().container(subject.container()))
                        .flatMap(HeapSetting::ofSpec)));
    }
}

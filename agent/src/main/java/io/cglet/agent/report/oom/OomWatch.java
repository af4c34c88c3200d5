package io.cglet.agent.report.oom;

import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.oom.OomReport;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Feeds an {@link OomRecorder} with the kills in pods that someone else runs. That someone removes a dead container's
 * cgroup at once, and its count with it; then the kernel's log has to tell, or else the pod's count. For one thread.
 */
public final class OomWatch implements AutoCloseable {
    /** A pod's count rises with its container's, and goes on rising while a group is killed. */
    private static final Duration ONE_KILL_LASTS = Duration.ofSeconds(2);

    /** A pod, and the containers of it whose cgroups are known. */
    public record Pod(Subject subject, CgroupPath cgroup, List<Container> containers) {}

    public record Container(Subject subject, CgroupPath cgroup, Limit limit) {}

    private static final class Followed {
        final Map<CgroupPath, Watch> watches = new HashMap<>();
        final Map<CgroupPath, Container> names = new HashMap<>();
        Pod pod;
        OptionalLong podKills = OptionalLong.empty();
        Optional<Moment> lastKillAt = Optional.empty();

        Followed(Pod pod) {
            this.pod = pod;
        }
    }

    private final Cgroups cgroups;
    private final OomEvidence evidence;
    private final OomRecorder recorder;
    private final Clock clock;
    private final String bootId;
    private final Function<CgroupPath, Optional<Container>> unlisted;
    private final Runnable wake;
    private final Map<CgroupPath, Followed> pods = new HashMap<>();
    private final Set<CgroupPath> signalled = ConcurrentHashMap.newKeySet();
    private final Set<Long> handledEntries = new HashSet<>();

    /**
     * @param unlisted names a container whose cgroup was in no list
     * @param wake is called, on any thread, when {@link #look} has work
     */
    public OomWatch(
            Cgroups cgroups,
            OomEvidence evidence,
            EventLog events,
            Clock clock,
            Function<CgroupPath, Optional<Container>> unlisted,
            Runnable wake) {
        this.unlisted = unlisted;
        this.cgroups = cgroups;
        this.evidence = evidence;
        this.recorder = new OomRecorder(events, evidence, CgroupPath.ROOT, clock);
        this.clock = clock;
        this.bootId = clock.bootId();
        this.wake = wake;
    }

    /** Takes the present list of pods, and records the kills that are news. */
    public void look(List<Pod> present) throws KernelException {
        for (Pod pod : present) {
            Followed followed = pods.computeIfAbsent(pod.cgroup(), path -> new Followed(pod));
            if (followed.podKills.isEmpty() || !followed.pod.equals(pod)) {
                signalled.add(pod.cgroup());
                // The run before keeps its name for now, since its kill may not be recorded yet.
                followed.names.values().retainAll(followed.pod.containers());
                pod.containers().forEach(container -> followed.names.put(container.cgroup(), container));
                followed.pod = pod;
            }
        }
        takeReports();
        for (CgroupPath path : List.copyOf(signalled)) {
            signalled.remove(path);
            if (pods.containsKey(path)) {
                count(pods.get(path));
            }
        }
        Set<CgroupPath> gone = new HashSet<>(pods.keySet());
        present.forEach(pod -> gone.remove(pod.cgroup()));
        gone.forEach(path ->
                Objects.requireNonNull(pods.remove(path)).watches.values().forEach(Watch::close));
    }

    /** Makes the next {@link #look} read every count, in case a notice was lost. */
    public void sweep() {
        signalled.addAll(pods.keySet());
    }

    private void takeReports() {
        List<OomReport> reports = evidence.reports().stream()
                .filter(report ->
                        report.cgroup().isPresent() && report.resident().isPresent())
                .toList();
        handledEntries.retainAll(reports.stream().map(OomReport::entry).collect(Collectors.toSet()));
        for (OomReport report : reports) {
            if (!handledEntries.contains(report.entry())) {
                pods.values().forEach(followed -> takeReport(followed, report, reports));
            }
        }
        if (!reports.isEmpty()) {
            // One in a pod that is not listed yet gets another chance, if it is recent.
            Moment recently = clock.now().plus(Duration.ofMinutes(-1));
            reports.stream().filter(it -> it.at().isBefore(recently)).forEach(it -> handledEntries.add(it.entry()));
        }
    }

    private void takeReport(Followed followed, OomReport report, List<OomReport> all) {
        List<String> names = report.cgroup().orElseThrow().names();
        List<String> pod = followed.pod.cgroup().names();
        int start = Collections.indexOfSubList(names, pod);
        if (start < 0 || names.size() == start + pod.size()) {
            return;
        }
        handledEntries.add(report.entry());
        Target target = target(followed, followed.pod.cgroup().child(names.get(start + pod.size())));
        if (cgroups.exists(target.cgroup()) && countIn(followed, target)) {
            return;
        }
        long kills = all.stream()
                .filter(it -> it.cgroup().flatMap(target::depthOfNamespace).isPresent())
                .count();
        recorder.begin(target, kills);
        note(followed, recorder.count(target, kills, report.wholeGroup()));
    }

    private void count(Followed followed) throws KernelException {
        CgroupPath pod = followed.pod.cgroup();
        List<CgroupPath> children = cgroups.children(pod);
        for (CgroupPath path : List.copyOf(followed.watches.keySet())) {
            if (!path.equals(pod) && !children.contains(path)) {
                Objects.requireNonNull(followed.watches.remove(path)).close();
            }
        }
        watch(followed, pod);
        long podKills = cgroups.counters(pod).map(Counters::oomKills).orElse(0L);
        children.forEach(child -> countIn(followed, target(followed, child)));
        boolean explained = followed.lastKillAt
                .filter(at -> clock.now().isBefore(at.plus(ONE_KILL_LASTS)))
                .isPresent();
        // v1 forgets the kills of a cgroup that is removed.
        if (podKills > followed.podKills.orElse(podKills) && !explained && cgroups.version() == CgroupVersion.V2) {
            recorder.addUntraced(target(followed, pod), false, clock.now());
            note(followed, 1);
        }
        followed.podKills = OptionalLong.of(podKills);
    }

    /** False if the cgroup's count can no longer be read. */
    private boolean countIn(Followed followed, Target target) {
        boolean isNew = watch(followed, target.cgroup());
        boolean wholeGroup = evidence.killsWholeGroup(target.cgroup());
        Optional<Counters> counters;
        try {
            counters = cgroups.counters(target.cgroup());
        } catch (KernelException beingRemoved) {
            return false;
        }
        long kills = counters.map(Counters::oomKills).orElse(0L);
        if (isNew) {
            recorder.begin(target, kills);
        }
        if (kills > 0) {
            note(followed, recorder.count(target, kills, wholeGroup));
        }
        return counters.isPresent();
    }

    /** Says whether the cgroup is new. One that cannot be watched is left to the log and the sweep. */
    private boolean watch(Followed followed, CgroupPath path) {
        if (followed.watches.containsKey(path)) {
            return false;
        }
        CgroupPath pod = followed.pod.cgroup();
        try {
            followed.watches.put(path, cgroups.watch(path, signal -> {
                if (signal == CgroupSignal.COUNTERS_ROSE && signalled.add(pod)) {
                    wake.run();
                }
            }));
        } catch (KernelException e) {
            followed.watches.put(path, () -> {});
        }
        return true;
    }

    private void note(Followed followed, long kills) {
        if (kills > 0) {
            followed.lastKillAt = Optional.of(clock.now());
        }
    }

    private Target target(Followed followed, CgroupPath cgroup) {
        Container container = followed.names.values().stream()
                .filter(it -> it.cgroup().startsWith(cgroup) && !cgroup.equals(followed.pod.cgroup()))
                .findFirst()
                .or(() -> unlisted.apply(cgroup))
                .orElse(new Container(followed.pod.subject(), cgroup, Limit.UNLIMITED));
        return new Target(
                container.subject(),
                bootId + cgroup,
                cgroup,
                followed.pod.cgroup(),
                Optional.empty(),
                container.limit());
    }

    @Override
    public void close() {
        pods.values().forEach(followed -> followed.watches.values().forEach(Watch::close));
        pods.clear();
    }
}

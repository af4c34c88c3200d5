package io.cglet.agent.app.observe;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.WriteTrouble;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.IoLimits;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Holds a kubelet's pods to their {@code cglet/io} annotation. It lifts only limits that it set, and leaves every other
 * pod's alone. For one thread.
 */
final class IoAnnotations {
    /** A new pod's cgroup has no IO files until the runtime has enabled the controller for its first container. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);
    private static final int FORMAT = 1;

    /** The pods that may have a limit of ours, so that an annotation which goes while no observer runs is noticed. */
    private record Limited(List<String> uids) {}

    private final ManagedCgroups.Context context;
    private final Map<String, ManagedCgroups> managed = new HashMap<>();
    private final DiskResolver disks;
    private final EventLog events;
    private final Path file;
    private final StoredFiles<Limited> files;
    private final WriteTrouble trouble;

    private final Set<String> limited = new TreeSet<>();
    private final Map<String, Map<BlockDevice, IoLimit>> lastGood = new HashMap<>();
    private final Map<String, Moment> warnAt = new HashMap<>();
    private List<String> saved;

    IoAnnotations(ManagedCgroups.Context context, DiskResolver disks, StateDir stateDir) throws IOException {
        this.context = context;
        this.disks = disks;
        this.events = context.events();
        StateWarnings warnings = events::stateWarning;
        file = stateDir.ioLimited();
        files = new StoredFiles<>(Limited.class, FORMAT, warnings);
        trouble = new WriteTrouble("the list of pods with IO limits", warnings);
        saved = files.read(file).map(Limited::uids).orElse(List.of());
        limited.addAll(saved);
    }

    void keep(List<ObservedPod> pods, Moment now) {
        Set<String> present = pods.stream().map(pod -> pod.subject().uid()).collect(Collectors.toSet());
        limited.retainAll(present);
        Set.copyOf(managed.keySet()).stream()
                .filter(uid -> !present.contains(uid))
                .forEach(this::release);
        lastGood.keySet().retainAll(present);
        warnAt.keySet().retainAll(present);
        for (ObservedPod pod : pods) {
            // Without its spec there is no telling whether the annotation has gone.
            pod.spec().ifPresent(spec -> report(pod, keep(pod, spec.metadata().annotations()), now));
        }
        save();
    }

    /** Returns what is wrong. */
    private List<String> keep(ObservedPod pod, Map<String, String> annotations) {
        String uid = pod.subject().uid();
        String text = annotations.get(PodAnnotations.IO);
        List<String> problems = new ArrayList<>();
        if (text != null) {
            Map<BlockDevice, IoLimit> limits = resolve(text, problems);
            if (problems.isEmpty()) {
                lastGood.put(uid, limits);
                limited.add(uid);
                save();
            }
            Optional.ofNullable(lastGood.get(uid)).ifPresent(good -> write(pod, good, problems));
        } else if (limited.contains(uid)) {
            lastGood.remove(uid);
            write(pod, Map.of(), problems);
            if (problems.isEmpty()) {
                limited.remove(uid);
                release(uid);
            }
        }
        return problems;
    }

    private Map<BlockDevice, IoLimit> resolve(String text, List<String> problems) {
        try {
            IoLimits limits = IoLimits.of(
                    PodAnnotations.of(Map.of(PodAnnotations.IO, text)).io(), List.of(), disks);
            limits.refusals().forEach(refusal -> problems.add(refusal.cause()));
            return limits.byDisk();
        } catch (IllegalArgumentException invalid) {
            problems.add(String.valueOf(invalid.getMessage()));
            return Map.of();
        }
    }

    private void write(ObservedPod pod, Map<BlockDevice, IoLimit> limits, List<String> problems) {
        Map<CgroupPath, PlannedCgroup> planned = new LinkedHashMap<>();
        for (CgroupPath path :
                context.cgroups().version().limitsIoOfDescendants() ? List.of(pod.cgroup()) : pod.children()) {
            planned.put(path, new PlannedCgroup(CgroupSettings.DEFAULTS.withIoLimits(limits), Map.of()));
        }
        ManagedCgroups cgroups = managed.computeIfAbsent(
                pod.subject().uid(), uid -> new ManagedCgroups(context, Optional.of(Set.of(Setting.IO_MAX))));
        cgroups.keep(planned, pod.subject(), false, context.clock().now())
                .filter(result -> !result.intended().isEmpty())
                .ifPresent(result -> events.normal(
                        pod.subject(),
                        "IoLimited",
                        limits.isEmpty()
                                ? "Lifted the IO limit, since " + PodAnnotations.IO + " is gone"
                                : "Changed " + String.join(", ", result.intended())));
        cgroups.worstTrouble().ifPresent(trouble -> problems.add(trouble.message()));
    }

    private void release(String uid) {
        Optional.ofNullable(managed.remove(uid)).ifPresent(ManagedCgroups::releaseAll);
    }

    private void report(ObservedPod pod, List<String> problems, Moment now) {
        String uid = pod.subject().uid();
        if (problems.isEmpty()) {
            warnAt.remove(uid);
        } else if (!now.isBefore(warnAt.computeIfAbsent(uid, first -> now.plus(GRACE)))) {
            warnAt.put(uid, now.plus(WARNING_INTERVAL));
            events.warning(pod.subject(), "FailedIoLimit", PodAnnotations.IO + " is not in force: " + problems.get(0));
        }
    }

    private void save() {
        List<String> uids = List.copyOf(limited);
        if (!uids.equals(saved) && trouble.attempt(() -> files.write(file, new Limited(uids)))) {
            saved = uids;
        }
    }
}

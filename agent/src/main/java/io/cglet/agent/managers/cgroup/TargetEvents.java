package io.cglet.agent.managers.cgroup;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.policy.targets.Target;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The events of policies, and of the annotations of a kubelet's pods. Those about {@code cglet/io} have reasons of their own. */
final class TargetEvents implements ForeignCgroup.Listener {
    /** A new cgroup lacks some files for a moment, and a unit that restarts has none. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private static final Duration REPEAT = Duration.ofMinutes(1);
    private static final Duration NEVER = Duration.ofDays(36_500);

    /** {@code isFailure} tells what may pass by itself, and is repeated while it lasts, from how things stand. */
    private record Problem(Subject subject, String reason, String message, boolean isFailure) {}

    private final EventLog events;
    private final Set<Problem> current = new LinkedHashSet<>();
    private final Map<Problem, Moment> warnAt = new HashMap<>();
    private final Map<NamespacedName, Long> repairs = new HashMap<>();
    private Map<CgroupPath, Subject> pods = Map.of();

    TargetEvents(EventLog events) {
        this.events = events;
    }

    static Optional<Subject> subjectOf(Target target) {
        return target.pod().map(pod -> new Subject("Pod", pod.key(), pod.uid(), "", false));
    }

    void noteScan(List<Target> targets, Set<NamespacedName> policies) {
        repairs.keySet().retainAll(policies);
        pods = new HashMap<>();
        targets.forEach(target ->
                subjectOf(target).ifPresent(pod -> target.cgroups().forEach(path -> pods.put(path, pod))));
    }

    private Subject subjectOf(TargetRecord record) {
        return record.policy()
                .map(PolicyView::subjectOf)
                .orElseGet(() -> pods.getOrDefault(record.path(), events.node()));
    }

    private static boolean isIoAnnotation(TargetRecord record, Set<Setting> settings) {
        return record.policy().isEmpty() && settings.equals(Set.of(Setting.IO_MAX));
    }

    @Override
    public void applied(TargetRecord record, List<String> changes) {
        String what = String.join(", ", changes);
        if (record.policy().isPresent()) {
            events.normal(
                    subjectOf(record),
                    "PolicyApplied",
                    "For " + record.kind() + " " + record.target() + ", changed " + what);
        } else {
            events.normal(
                    subjectOf(record),
                    isIoAnnotation(record, record.settings().keySet()) ? "IoLimited" : "AnnotationApplied",
                    "Changed " + what);
        }
    }

    @Override
    public void repaired(TargetRecord record, int values) {
        record.policy().ifPresent(policy -> repairs.merge(policy, (long) values, Long::sum));
    }

    @Override
    public void restored(TargetRecord record, Set<Setting> settings) {
        if (isIoAnnotation(record, settings)) {
            events.normal(
                    subjectOf(record), "IoLimited", "Lifted the IO limit, since " + PodAnnotations.IO + " is gone");
        } else {
            String what = settings.stream().map(Setting::label).collect(Collectors.joining(", "));
            events.normal(
                    subjectOf(record),
                    "Restored",
                    "Gave " + record.kind() + " " + record.target() + " back its own " + what);
        }
    }

    long repairsOf(NamespacedName policy) {
        return repairs.getOrDefault(policy, 0L);
    }

    void notePolicy(PolicyView view) {
        Subject subject = PolicyView.subjectOf(view.policy().key());
        for (PolicyView.TargetView target : view.targets()) {
            String message = target.name() + ": " + target.message();
            switch (target.state()) {
                case FAILED -> current.add(new Problem(subject, "CannotEnforce", message, true));
                case CONFLICT -> current.add(new Problem(subject, "PolicyConflict", message, false));
                case SKIPPED -> current.add(new Problem(subject, "TargetRefused", message, false));
                default -> {}
            }
        }
        view.unready()
                .filter(why -> why.reason().equals(PolicyView.NO_MATCH))
                .ifPresent(why -> current.add(new Problem(subject, why.reason(), why.message(), false)));
    }

    void noteAnnotation(Target target, String message) {
        // A refusal begins with its field, and the kernel's failure has it in brackets.
        boolean ofIo = message.startsWith(PodAnnotations.IO) || message.contains("(" + PodAnnotations.IO);
        subjectOf(target)
                .ifPresent(pod ->
                        current.add(new Problem(pod, ofIo ? "FailedIoLimit" : "FailedAnnotation", message, true)));
    }

    void noteUnrestored(TargetRecord record, String message) {
        current.add(new Problem(
                subjectOf(record), "FailedRestore", record.kind() + " " + record.target() + ": " + message, true));
    }

    /** Warns of the problems that were noted since the last call, as far as they are due. Says when the next one is. */
    Optional<Moment> publish(Moment now, boolean isLastChance) {
        warnAt.keySet().retainAll(current);
        for (Problem problem : current) {
            boolean mayPass = problem.isFailure() || problem.reason().equals(PolicyView.NO_MATCH);
            if (!now.isBefore(warnAt.computeIfAbsent(problem, first -> mayPass ? now.plus(GRACE) : now))
                    || isLastChance) {
                warnAt.put(problem, now.plus(problem.isFailure() ? REPEAT : NEVER));
                events.warning(problem.subject(), problem.reason(), problem.message());
            }
        }
        current.clear();
        return warnAt.values().stream().reduce(Moment::earlier);
    }
}

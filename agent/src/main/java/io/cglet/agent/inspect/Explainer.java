package io.cglet.agent.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.agent.inspect.CgroupIdentity.Manager;
import io.cglet.agent.inspect.LifecycleDiagnoses.EndedRun;
import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.pods.devices.DeviceFiles;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventStore;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupStats;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;

/** Explains one target. It starts watching when it is made, so let some time pass before {@link #finish}. */
public final class Explainer {

    private static final int MOST_EVENTS = 5;

    private final Target target;
    private final Host host;
    private final Inventory inventory;
    private final CgroupIdentity subject;
    private final List<CgroupIdentity> parts;
    private final CgroupSampler cgroupSampler;

    public Explainer(Target target, LongSupplier nanoTime) {
        this.target = target;
        this.host = target.host();
        this.inventory = host.inventory();
        this.subject = target.identity();
        this.parts = parts();
        this.cgroupSampler = new CgroupSampler(
                host, nanoTime, parts.stream().map(CgroupIdentity::path).toList());
    }

    /** Whether waiting would show anything. */
    public boolean needsTime() {
        return !host.simulated() && host.cgroups().exists(subject.path());
    }

    /** The subject and, for a pod, its containers: cglet's by its spec, since one in back-off has no cgroup. */
    private List<CgroupIdentity> parts() {
        List<CgroupIdentity> all = new ArrayList<>(List.of(subject));
        Optional<PodState> state = state();
        if (subject.kind() == Kind.POD && state.isPresent()) {
            for (Container container : state.get().pod().spec().allContainers()) {
                all.add(Target.containerOf(subject, state.get(), container.name()));
            }
        } else if (subject.kind() == Kind.POD) {
            inventory.children(subject.path()).stream()
                    .filter(it -> it.kind() == Kind.CONTAINER)
                    .forEach(all::add);
        }
        return all;
    }

    private Optional<PodState> state() {
        return target.departed()
                .map(Departure::pod)
                .or(() -> inventory.stored(subject).map(PodCheckpoints.Stored::pod));
    }

    public Explanation finish(Instant now) {
        Map<CgroupPath, Snapshot> snapshots = cgroupSampler.end();
        Optional<PodState> state = state();
        Optional<SpecSource> spec = state.map(SpecSource::of).or(() -> inventory.spec(subject));
        StateDir folder = inventory.folderOf(subject).orElse(inventory.stateDir());

        List<Diagnosis> found = new ArrayList<>();
        target.departed().ifPresent(it -> found.add(LifecycleDiagnoses.ofDeparture(it, now)));
        state.ifPresent(it -> found.addAll(LifecycleDiagnoses.of(
                it, subject.container(), host.policy(folder).backOff(), now)));
        endedRuns().forEach(run -> found.addAll(LifecycleDiagnoses.ofKubelet(subject.name(), run, now)));
        List<String> caveats = caveats(spec, snapshots);
        List<HeldDevice> devices = devices(folder, caveats);
        Sections maker = new Sections(host, folder, spec, state);
        List<Explanation.Section> sections = new ArrayList<>();
        for (CgroupIdentity part : parts) {
            Optional<Snapshot> snapshot = Optional.ofNullable(snapshots.get(part.path()));
            Values values = maker.valuesOf(part, snapshot);
            Explanation.Section section = maker.of(part, values.list(), devices, snapshot);
            sections.add(section);
            values.differences(section.values()).ifPresent(found::add);
            // A container's snapshot includes its pod, which needs one of its own only when it has no container left.
            if (!host.simulated() && (part.kind() != Kind.POD || snapshots.size() == 1)) {
                snapshot.ifPresent(it -> found.addAll(Diagnoses.of(it)));
            }
        }
        List<Event> events = new ArrayList<>();
        try {
            events.addAll(events(folder));
        } catch (IOException e) {
            caveats.add("its events cannot be read: " + Failures.describe(e));
        }
        List<Event> warnings =
                events.stream().filter(this::isWarningAboutSubject).toList();
        Optional<TargetRecord> held = inventory.held().of(subject.path());
        Optional<Suggestions> suggestions = state.map(
                        it -> Suggestions.forPod(it.pod(), host.cgroups().version()))
                .or(() -> Optional.ofNullable(snapshots.get(subject.path()))
                        .flatMap(it -> Suggestions.forOthers(
                                subject,
                                it.subject().memoryMax().orElse(0),
                                host.cgroups().version())));
        return new Explanation(
                subject,
                target.departed()
                        .map(it -> ApiNames.of(it.reason()))
                        .or(() -> state.map(it -> PodPhases.phase(it).toString())),
                spec.map(SpecSource::origin),
                host.simulated(),
                sections,
                state
                        .map(PodState::adjustments)
                        .or(() -> held.flatMap(TargetRecord::adjusted).map(TargetRecord.Adjusted::adjustments))
                        .orElse(List.of())
                        .stream()
                        .map(Adjustment::describe)
                        .toList(),
                distinct(found).stream()
                        .map(it -> withPressure(withLastKill(it, warnings), events))
                        .map(it -> suggestions.map(cures -> cures.addedTo(it)).orElse(it))
                        .toList(),
                warnings.subList(Math.max(0, warnings.size() - MOST_EVENTS), warnings.size()),
                caveats);
    }

    private List<HeldDevice> devices(StateDir folder, List<String> caveats) {
        Optional<PodCheckpoints.Stored> stored = inventory.stored(subject);
        try {
            return stored.isEmpty()
                    ? List.of()
                    : DeviceFiles.peekHeld(
                            folder, stored.get().pod().uid(), stored.get().bootId());
        } catch (IOException e) {
            caveats.add("its devices cannot be read: " + Failures.describe(e));
            return List.of();
        }
    }

    /** Oldest first. Only pods have any. */
    private List<Event> events(StateDir folder) throws IOException {
        if (subject.pod().isEmpty()) {
            return List.of();
        }
        return EventStore.read(folder).stream()
                .map(EventStore.Stored::event)
                .sorted(Comparator.comparingLong(Event::revision))
                .toList();
    }

    private boolean isWarningAboutSubject(Event event) {
        Subject about = event.subject();
        boolean ofPod =
                subject.pod().filter(pod -> pod.uid().equals(about.uid())).isPresent();
        String container = about.container();
        return event.warning()
                && ofPod
                && (container.isEmpty() || subject.container().orElse(container).equals(container));
    }

    /** A pod that waits for a condition knows only its name. The node's latest event about it has the cause. */
    private static Diagnosis withPressure(Diagnosis diagnosis, List<Event> events) {
        Diagnosis result = diagnosis;
        for (NodeCondition condition : NodeCondition.values()) {
            if (diagnosis.evidence().stream()
                    .anyMatch(it -> it.startsWith("Pod waits") && it.contains(condition.toString()))) {
                result = events.stream()
                        .filter(it -> it.subject().isNode() && it.message().startsWith(condition + ": "))
                        .reduce((earlier, later) -> later)
                        .map(it -> "at " + ApiTime.format(it.last()) + ", " + it.message())
                        .map(result::withEvidence)
                        .orElse(result);
            }
        }
        return result;
    }

    /** Counters and exit codes say that there was a kill; only its event says who died, and of whose limit. */
    private static Diagnosis withLastKill(Diagnosis diagnosis, List<Event> events) {
        return events.stream()
                .filter(it -> diagnosis.code() == Diagnosis.Code.OOM_KILLED
                        && it.kill().isPresent())
                .filter(it -> diagnosis
                        .subject()
                        .equals(it.subject().key() + "/" + it.subject().container()))
                .reduce((earlier, later) -> later)
                .map(it -> diagnosis.withEvidence(it.message()))
                .orElse(diagnosis);
    }

    /** The containers of a kubelet's pod whose latest run has failed. */
    private List<EndedRun> endedRuns() {
        List<EndedRun> ended = new ArrayList<>();
        if (subject.kind() == Kind.POD && subject.manager() == Manager.KUBELET) {
            KubeletLogs logs = inventory.logs();
            String uid = subject.pod().orElseThrow().uid();
            subject.podKey().map(logs::runs).orElse(Map.of()).forEach((container, ids) -> {
                JsonNode last = Collections.max(
                        ids.stream().map(inventory.runtimes()::criStatus).toList(),
                        Comparator.comparingLong(
                                status -> status.path("CreatedAt").asLong()));
                int code = last.path("ExitCode").asInt();
                long finishedAt = last.path("FinishedAt").asLong();
                if (finishedAt > 0 && code != 0) {
                    String reason = JsonTrees.text(last.path("Reason")).orElse("Error");
                    int restarts = logs.restarts(uid, Optional.of(container)).orElse(0);
                    ended.add(new EndedRun(container, code, reason, Instant.ofEpochSecond(0, finishedAt), restarts));
                }
            });
        }
        return ended;
    }

    /** Containers that share an ancestor's problem report it once. */
    private static List<Diagnosis> distinct(List<Diagnosis> found) {
        Set<String> seen = new HashSet<>();
        return found.stream()
                .filter(it -> seen.add(it.code() + " " + it.subject()))
                .sorted(Comparator.comparing(Diagnosis::code))
                .toList();
    }

    private List<String> caveats(Optional<SpecSource> spec, Map<CgroupPath, Snapshot> snapshots) {
        List<String> caveats = new ArrayList<>();
        if (subject.pod().isPresent() && spec.isEmpty()) {
            caveats.add(
                    subject.manager() == Manager.KUBELET && subject.podKey().isPresent()
                            ? "the kubelet does not store this pod's spec on disk, so only its containers are checked, against the runtime's record"
                            : "this pod's record cannot be read: try as root, or with its agent's --state-dir");
        }
        Optional<CgroupStats> stats = Optional.ofNullable(snapshots.get(subject.path()))
                .filter(it -> !host.simulated())
                .map(it -> it.subject().after());
        stats.filter(it -> it.cpu().isEmpty())
                .ifPresent(it -> caveats.add("CPU accounting is off for this cgroup, so its CPU use is unknown"));
        stats.filter(it -> it.memory().isEmpty())
                .ifPresent(it -> caveats.add("memory accounting is off for this cgroup, so its memory use is unknown"));
        return caveats;
    }
}

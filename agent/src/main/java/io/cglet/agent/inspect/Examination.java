package io.cglet.agent.inspect;

import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.events.Event;
import io.cglet.agent.events.EventStore;
import io.cglet.agent.inspect.Occupant.Kind;
import io.cglet.agent.inspect.Occupant.Manager;
import io.cglet.agent.lifecycle.PodState;
import io.cglet.agent.lifecycle.Progress;
import io.cglet.agent.resources.NodeResources;
import io.cglet.agent.resources.ResourcePlanner;
import io.cglet.agent.state.Departure;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.PodStore;
import io.cglet.agent.state.StateDir;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.LongSupplier;

/** Explains one target. It starts watching when it is made, so let some time pass before {@link #finish}. */
public final class Examination {
    private static final int MOST_PROCESSES = 500;
    private static final int MOST_EVENTS = 5;

    private final Target target;
    private final Host host;
    private final Inventory inventory;
    private final Occupant subject;
    private final List<Occupant> parts;
    private final Vigil vigil;

    public Examination(Target target, LongSupplier nanoTime) {
        this.target = target;
        this.host = target.host();
        this.inventory = host.inventory();
        this.subject = target.occupant();
        this.parts = parts();
        this.vigil =
                new Vigil(host, nanoTime, parts.stream().map(Occupant::path).toList());
    }

    /** Whether waiting would show anything. */
    public boolean needsTime() {
        return !host.simulated() && host.cgroups().exists(subject.path());
    }

    /** The subject and, for a pod, its containers: cglet's by its spec, since one in back-off has no cgroup. */
    private List<Occupant> parts() {
        List<Occupant> all = new ArrayList<>(List.of(subject));
        Optional<PodState> state = state();
        if (subject.kind() == Kind.POD && state.isPresent()) {
            state.get()
                    .pod()
                    .spec()
                    .allContainers()
                    .forEach(it -> all.add(Target.containerOf(subject, state.get(), it.name())));
        } else if (subject.kind() == Kind.POD) {
            host.cgroups().children(subject.path()).stream()
                    .map(inventory::identify)
                    .filter(it -> it.kind() == Kind.CONTAINER)
                    .forEach(all::add);
        }
        return all;
    }

    private Optional<PodState> state() {
        return target.departed()
                .map(Departure::pod)
                .or(() -> inventory.stored(subject).map(PodStore.Stored::pod));
    }

    public Explanation finish(Instant now) {
        Map<CgroupPath, Scene> scenes = vigil.end();
        Optional<PodState> state = state();
        Optional<PodSource> spec = state.map(
                        it -> new PodSource(it.pod(), it.wish().desired().origin()))
                .or(() -> inventory.spec(subject));
        StateDir folder = inventory.folderOf(subject).orElse(inventory.stateDir());

        List<Diagnosis> found = new ArrayList<>();
        target.departed().ifPresent(it -> found.add(LifeDiagnoses.ofDeparture(it, now)));
        state.ifPresent(it -> found.addAll(
                LifeDiagnoses.of(it, subject.container(), host.policy(folder).backOff(), now)));
        endedRuns().forEach(run -> found.addAll(LifeDiagnoses.ofKubelet(subject.name(), run, now)));
        List<Explanation.Section> sections = new ArrayList<>();
        for (Occupant part : parts) {
            Optional<Scene> scene = Optional.ofNullable(scenes.get(part.path()));
            Optional<Intent> intent =
                    intent(part, spec, folder, state.map(PodState::pins).orElse(Map.of()));
            Values values = new Values(
                    part, host.cgroups().version(), host.machine().pageSize(), intent, written(part, intent), scene);
            Explanation.Section section = section(part, values.list(), scene, state);
            sections.add(section);
            values.differences(section.values()).ifPresent(found::add);
            // A container's scene includes its pod, which needs one of its own only when it has no container left.
            if (!host.simulated() && (part.kind() != Kind.POD || scenes.size() == 1)) {
                scene.ifPresent(it -> found.addAll(Diagnoses.of(it)));
            }
        }
        List<String> caveats = caveats(spec, scenes);
        List<Event> warnings = new ArrayList<>();
        try {
            warnings.addAll(warnings(folder));
        } catch (IOException e) {
            caveats.add("its events cannot be read: " + Failures.describe(e));
        }
        return new Explanation(
                subject,
                target.departed()
                        .map(it -> LifeDiagnoses.fate(it.reason()))
                        .or(() -> state.map(it -> Progress.phase(it).toString())),
                spec.map(PodSource::origin),
                host.simulated(),
                sections,
                distinct(found).stream().map(it -> withLastKill(it, warnings)).toList(),
                warnings.subList(Math.max(0, warnings.size() - MOST_EVENTS), warnings.size()),
                caveats);
    }

    /** The stored warnings about the subject, oldest first. */
    private List<Event> warnings(StateDir folder) throws IOException {
        if (subject.pod().isEmpty()) {
            return List.of();
        }
        return EventStore.read(folder).stream()
                .map(EventStore.Stored::event)
                .filter(it -> it.warning()
                        && it.subject().uid().equals(subject.pod().get().uid()))
                .filter(it -> it.subject().container().isEmpty()
                        || subject.container()
                                .map(it.subject().container()::equals)
                                .orElse(true))
                .sorted(Comparator.comparingLong(Event::revision))
                .toList();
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

    /** The files that every cgroup has, and those that only a plan names, such as for one size of huge page. */
    private List<ControlValue> written(Occupant part, Optional<Intent> intent) {
        Bytes pageSize = host.machine().pageSize();
        CgroupPath path = part.kind() == Kind.CONTAINER ? inventory.limited(part.path()) : part.path();
        List<ControlValue> values = new ArrayList<>(host.cgroups().controlValues(path, pageSize));
        intent.stream()
                .flatMap(it -> host.cgroups().version().render(it.plan().settings(), pageSize).stream())
                .filter(it -> it.setting() == Setting.HUGE_PAGES_MAX || it.setting() == Setting.CPUSET)
                .forEach(it -> host.cgroups().controlValue(path, it).ifPresent(values::add));
        return values;
    }

    private Optional<Intent> intent(
            Occupant part, Optional<PodSource> spec, StateDir folder, Map<String, Cpuset> pins) {
        CgroupVersion version = host.cgroups().version();
        if (part.manager() == Manager.CGLET) {
            return spec.flatMap(
                    it -> Intent.ofSpec(part, it, host.policy(folder).planner(version), pins));
        }
        if (part.manager() != Manager.KUBELET) {
            return Optional.empty();
        }
        return spec.flatMap(it -> Intent.ofSpec(part, it, kubeletPlanner(version), pins))
                .or(() -> part.containerId()
                        .filter(id -> part.kind() == Kind.CONTAINER)
                        .flatMap(inventory.runtimes()::criResources)
                        .map(Intent::ofRuntime));
    }

    private ResourcePlanner kubeletPlanner(CgroupVersion version) {
        return new ResourcePlanner(
                inventory.staticPods().config().orElse(NodeConfig.DEFAULTS),
                NodeResources.of(host.machine()),
                version,
                BlockDevices::diskOf);
    }

    private Explanation.Section section(
            Occupant part, List<Explanation.Value> values, Optional<Scene> scene, Optional<PodState> state) {
        Optional<Observation> measured = scene.filter(it -> !host.simulated()).map(Scene::subject);
        List<ProcessReader.Summary> processes = part.kind() == Kind.POD
                ? List.of()
                : host.cgroups().subtree(part.path()).stream()
                        .flatMap(path -> host.cgroups().processes(path).stream())
                        .distinct()
                        .limit(MOST_PROCESSES)
                        .flatMap(pid -> host.cgroups().processReader().summary(pid).stream())
                        .sorted(Comparator.comparing(ProcessReader.Summary::resident)
                                .reversed())
                        .toList();
        OptionalInt restarts = state.isPresent() && part.container().isPresent()
                ? OptionalInt.of(state.get().container(part.container().get()).restartCount())
                : inventory.restarts(part);
        return new Explanation.Section(
                part,
                scene.isPresent(),
                inventory.image(part),
                restarts,
                values,
                measured.map(Observation::after),
                measured.flatMap(Observation::rates),
                processes);
    }

    /** The containers of a kubelet's pod whose latest run has failed. */
    private List<LifeDiagnoses.EndedRun> endedRuns() {
        Optional<Occupant.PodRef> pod =
                subject.pod().filter(it -> subject.kind() == Kind.POD && subject.manager() == Manager.KUBELET);
        List<LifeDiagnoses.EndedRun> ended = new ArrayList<>();
        pod.flatMap(Occupant.PodRef::key)
                .map(inventory.logs()::runs)
                .orElse(Map.of())
                .forEach((container, ids) -> ids.stream()
                        .map(inventory.runtimes()::criStatus)
                        .max(Comparator.comparingLong(
                                status -> status.path("CreatedAt").asLong()))
                        .filter(status -> status.path("FinishedAt").asLong() > 0
                                && status.path("ExitCode").asInt() != 0)
                        .ifPresent(status -> ended.add(new LifeDiagnoses.EndedRun(
                                container,
                                status.path("ExitCode").asInt(),
                                JsonTrees.text(status.path("Reason")).orElse("Error"),
                                Instant.ofEpochSecond(
                                        0, status.path("FinishedAt").asLong()),
                                inventory
                                        .logs()
                                        .restarts(pod.orElseThrow().uid(), Optional.of(container))
                                        .orElse(0)))));
        return ended;
    }

    /** Containers that share an ancestor's trouble report it once. */
    private static List<Diagnosis> distinct(List<Diagnosis> found) {
        Set<String> seen = new HashSet<>();
        return found.stream()
                .filter(it -> seen.add(it.code() + " " + it.subject()))
                .sorted(Comparator.comparing(Diagnosis::code))
                .toList();
    }

    private List<String> caveats(Optional<PodSource> spec, Map<CgroupPath, Scene> scenes) {
        List<String> caveats = new ArrayList<>();
        if (subject.pod().isPresent() && spec.isEmpty()) {
            caveats.add(
                    subject.manager() == Manager.KUBELET
                                    && subject.pod().get().key().isPresent()
                            ? "the kubelet keeps this pod's spec on no disk, so only its containers are checked, against the runtime's record"
                            : "this pod's record cannot be read: try as root, or with its agent's --state-dir");
        }
        Optional<CgroupStats> stats = Optional.ofNullable(scenes.get(subject.path()))
                .filter(it -> !host.simulated())
                .map(it -> it.subject().after());
        stats.filter(it -> it.cpu().isEmpty())
                .ifPresent(it -> caveats.add("its CPU time is not counted, so nothing is known of it"));
        stats.filter(it -> it.memory().isEmpty())
                .ifPresent(it -> caveats.add("its memory is not counted, so nothing is known of it"));
        return caveats;
    }
}

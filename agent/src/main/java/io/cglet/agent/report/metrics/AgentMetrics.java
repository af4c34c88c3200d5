package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.time.Moment;
import io.prometheus.metrics.core.metrics.Histogram;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** {@code /metrics}: how the agent itself is doing, and what has happened to its pods. Thread-safe. */
public final class AgentMetrics {
    /** The loop makes a pass at least every 3 s, however idle it is. */
    private static final Duration STUCK_AFTER = Duration.ofSeconds(30);

    /** A counter that first appears with its first event shows no increase, so those that alerts use start at zero. */
    private static final List<String> WARNINGS_FROM_ZERO = List.of(
            Exit.OOM_KILLED, "PidsLimitHit", "DriftRepaired", "InvalidManifest", "InvalidConfig", "FailedIoLimit");

    /** Longer than the port remembers a list of pods, so that a pod's absence from one is no accident. */
    private static final Duration FORGET_KILLS_AFTER = Duration.ofMinutes(1);

    private record EventKind(boolean warning, String reason) {}

    private record Victim(String podUid, String container) {}

    private record Kills(long count, Moment last) {}

    private final Histogram passes = histogram(
            "cglet_loop_duration_seconds", "Time that a pass of the loop took.", 0.001, 0.005, 0.025, 0.1, 0.25, 1, 5);
    private final Histogram lateness = histogram(
            "cglet_restart_lateness_seconds",
            "Time from the end of a container's back-off, or from its exit if there was none, to its next start.",
            0.025,
            0.1,
            0.25,
            0.5,
            1,
            2.5,
            10,
            60);
    private final Map<EventKind, Long> events = new ConcurrentHashMap<>();
    private final Map<Victim, Kills> oomKills = new ConcurrentHashMap<>();
    private final MeteredNode node;
    private final Moment startedAt;
    private volatile Moment lastPass;
    private volatile Supplier<List<PolicyView>> policies = List::of;

    AgentMetrics(MeteredNode node) {
        this.node = node;
        this.startedAt = node.clock().now();
        this.lastPass = startedAt;
        WARNINGS_FROM_ZERO.forEach(reason -> events.put(new EventKind(true, reason), 0L));
    }

    private static Histogram histogram(String name, String help, double... bounds) {
        return Histogram.builder()
                .name(name)
                .help(help)
                .classicOnly()
                .classicUpperBounds(bounds)
                .withoutExemplars()
                .build();
    }

    /** {@code views} must not block. */
    public void followPolicies(Supplier<List<PolicyView>> views) {
        policies = views;
    }

    public void passTook(Duration duration) {
        passes.observe(Families.seconds(duration));
        lastPass = node.clock().now();
    }

    public void restartedLate(Duration by) {
        lateness.observe(Math.max(0, Families.seconds(by)));
    }

    /** Takes each occurrence of an event. Does not block. */
    public void count(Event event) {
        // A kill's count is of kills at once; any other event's includes the occurrences that were heard before.
        long times = event.kill().isPresent() ? event.count() : 1;
        events.merge(new EventKind(event.warning(), event.reason()), times, Long::sum);
        if (event.reason().equals(Exit.OOM_KILLED) && !event.subject().isNode()) {
            Moment now = node.clock().now();
            oomKills.merge(
                    new Victim(event.subject().uid(), event.subject().container()),
                    new Kills(times, now),
                    (before, more) -> new Kills(before.count() + times, now));
        }
    }

    /** Drops the counts of pods that are gone. */
    void retain(List<MeteredPod> pods) {
        Set<String> uids = pods.stream().map(MeteredPod::uid).collect(Collectors.toSet());
        Moment old = node.clock().now().plus(FORGET_KILLS_AFTER.negated());
        oomKills.entrySet()
                .removeIf(it -> !uids.contains(it.getKey().podUid())
                        && it.getValue().last().isBefore(old));
    }

    boolean isLoopStuck() {
        return lastPass.plus(STUCK_AFTER).isBefore(node.clock().now());
    }

    /** Without pods if the loop does not answer, which is when the rest is needed most. */
    Families families(Optional<List<MeteredPod>> pods) throws IOException {
        Families families = new Families();
        Families.Series plain = families.labelled();
        families.add(passes.collect());
        families.add(lateness.collect());
        plain.add(
                "cglet_loop_last_pass_age_seconds",
                node.clock().now().since(lastPass),
                "Time since the loop finished a pass.");
        plain.add(
                "cglet_simulated", node.simulated() ? 1 : 0, "1 if the kernel is simulated, and no limit is enforced.");
        plain.add(
                "kubelet_cgroup_version", node.cgroups().version() == CgroupVersion.V1 ? 1 : 2, "The cgroup version.");
        plain.with("node", node.name()).add("kubelet_node_name", 1, "The node's name.");
        events.forEach(
                (kind, count) -> plain.with("reason", kind.reason(), "type", kind.warning() ? "Warning" : "Normal")
                        .add("cglet_events_total", count, "Events since the agent started."));
        addProcess(plain);
        policies.get().forEach(view -> addPolicy(plain, view));
        pods.ifPresent(list -> addPods(plain, list));
        return families;
    }

    private static void addPolicy(Families.Series plain, PolicyView view) {
        Families.Series series = plain.with(
                "namespace",
                view.policy().key().namespace(),
                "policy",
                view.policy().key().name());
        series.add(
                "cglet_policy_ready",
                view.unready().isEmpty() ? 1 : 0,
                "1 if the ResourcePolicy has targets, and is in force on all.");
        series.add(
                "cglet_policy_drift_repairs_total",
                view.driftRepairs(),
                "Values of its targets put back after another writer changed them.");
        for (PolicyView.State state : PolicyView.State.values()) {
            series.with("state", state.toString())
                    .add("cglet_policy_targets", view.count(state), "The targets that it selects.");
        }
    }

    private void addProcess(Families.Series series) throws IOException {
        series.add("process_start_time_seconds", startedAt.epochMillis() / 1000.0, "When the agent started.");
        ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .ifPresent(cpu -> series.add("process_cpu_seconds_total", cpu, "CPU time that the agent used."));
        long residentPages =
                Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1]);
        series.add(
                "process_resident_memory_bytes",
                new Bytes(residentPages * node.machine().pageSize().value()),
                "The agent's resident memory.");
    }

    private void addPods(Families.Series plain, List<MeteredPod> pods) {
        long runningPods = pods.stream().filter(pod -> !pod.running().isEmpty()).count();
        int runningContainers =
                pods.stream().mapToInt(pod -> pod.running().size()).sum();
        plain.add("kubelet_running_pods", runningPods, "Pods with a running container.");
        plain.with("container_state", "running")
                .add("kubelet_running_containers", runningContainers, "Containers that run.");
        for (MeteredPod pod : pods) {
            Families.Series ofPod = plain.with(
                    "namespace", pod.key().namespace(), "pod", pod.key().name());
            pod.driftRepairs()
                    .ifPresent(count -> ofPod.add(
                            "cglet_drift_repairs_total",
                            count,
                            "Cgroup values put back after another writer changed them."));
            pod.containerStatuses().forEach(status -> addContainer(ofPod, pod, status));
        }
    }

    private void addContainer(Families.Series ofPod, MeteredPod pod, JsonNode status) {
        String name = status.path("name").asText();
        Families.Series series = ofPod.with("container", name);
        Kills kills = oomKills.get(new Victim(pod.uid(), name));
        boolean backingOff = status.at("/state/waiting/reason").asText().equals("CrashLoopBackOff");
        series.add("cglet_container_restarts_total", status.path("restartCount").asInt(), "Restarts of the container.");
        series.add("cglet_container_backing_off", backingOff ? 1 : 0, "1 while it waits in CrashLoopBackOff.");
        series.add(
                "cglet_container_oom_kills_total",
                kills == null ? 0 : kills.count(),
                "OOM kills over all its runs under this agent.");
    }
}

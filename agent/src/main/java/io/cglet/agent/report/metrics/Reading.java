package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupLimits;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.time.Moment;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * One cgroup's figures, and whose they are.
 *
 * @param pod empty for the machine and the cgroups above the pods
 * @param container the container's status; missing for any other cgroup
 */
record Reading(
        CgroupPath path,
        Optional<MeteredPod> pod,
        JsonNode container,
        Moment at,
        CgroupStats stats,
        CgroupLimits limits) {

    /** The machine, the cgroups above the pods, and then each pod followed by its containers. */
    static List<Reading> ofAll(MeteredNode node, List<MeteredPod> pods) {
        List<Reading> readings = new ArrayList<>();
        Set<CgroupPath> above = new TreeSet<>(Set.of(node.cgroups().top()));
        for (MeteredPod pod : pods) {
            pod.cgroup().ifPresent(cgroup -> above.addAll(List.of(cgroup.parent(), rootOf(pod, cgroup))));
        }
        for (CgroupPath path : above) {
            read(node, path, Optional.empty(), MissingNode.getInstance()).ifPresent(readings::add);
        }
        for (MeteredPod pod : pods) {
            pod.cgroup()
                    .flatMap(path -> read(node, path, Optional.of(pod), MissingNode.getInstance()))
                    .ifPresent(readings::add);
            for (JsonNode status : pod.containerStatuses()) {
                Optional.ofNullable(pod.running().get(status.path("name").asText()))
                        .flatMap(path -> read(node, path, Optional.of(pod), status))
                        .ifPresent(readings::add);
            }
        }
        return readings;
    }

    /** The cgroup that holds all pods. Only a Guaranteed one has no tier between. */
    static CgroupPath rootOf(MeteredPod pod, CgroupPath cgroup) {
        boolean guaranteed = pod.object().at("/status/qosClass").asText().equals(QosClass.GUARANTEED.toString());
        return guaranteed ? cgroup.parent() : cgroup.parent().parent();
    }

    private static Optional<Reading> read(
            MeteredNode node, CgroupPath path, Optional<MeteredPod> pod, JsonNode container) {
        Moment at = node.clock().now();
        return node.cgroups()
                .stats(path)
                .flatMap(stats -> node.cgroups()
                        .limits(path)
                        .map(limits -> new Reading(path, pod, container, at, stats, limits)));
    }

    boolean isContainer() {
        return !container.isMissingNode();
    }

    boolean isPod() {
        return pod.isPresent() && !isContainer();
    }

    String namespace() {
        return pod.map(it -> it.key().namespace()).orElse("");
    }

    String podName() {
        return pod.map(it -> it.key().name()).orElse("");
    }

    String containerName() {
        return container.path("name").asText();
    }

    Optional<Instant> startedAt() {
        return isContainer()
                ? MeteredPod.time(container.at("/state/running/startedAt"))
                : pod.flatMap(it -> MeteredPod.time(it.object().at("/status/startTime")));
    }
}

package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.cgroupfs.CgroupPath;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A pod as the read-only port sees it, whether cglet runs it or a kubelet does.
 *
 * @param object its core/v1 form, with the status. Nobody changes it
 * @param running the cgroups of the containers that run, by name
 * @param driftRepairs empty if its cgroups are not cglet's to repair
 */
public record MeteredPod(
        ObjectNode object,
        Optional<CgroupPath> cgroup,
        Map<String, CgroupPath> running,
        OptionalLong driftRepairs,
        List<MeteredVolume> volumes) {
    /** One whose volumes are not cglet's. */
    public MeteredPod(
            ObjectNode object,
            Optional<CgroupPath> cgroup,
            Map<String, CgroupPath> running,
            OptionalLong driftRepairs) {
        this(object, cgroup, running, driftRepairs, List.of());
    }

    public NamespacedName key() {
        return new NamespacedName(
                object.at("/metadata/namespace").asText(),
                object.at("/metadata/name").asText());
    }

    public String uid() {
        return object.at("/metadata/uid").asText();
    }

    /** Those of the init containers first. */
    public List<JsonNode> containerStatuses() {
        List<JsonNode> statuses = new ArrayList<>();
        object.at("/status/initContainerStatuses").forEach(statuses::add);
        object.at("/status/containerStatuses").forEach(statuses::add);
        object.at("/status/ephemeralContainerStatuses").forEach(statuses::add);
        return statuses;
    }

    /** Empty if the field is absent, or holds no time. */
    public static Optional<Instant> time(JsonNode field) {
        try {
            return Optional.ofNullable(field.textValue()).map(Instant::parse);
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }
}

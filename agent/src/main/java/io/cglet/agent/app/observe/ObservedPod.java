package io.cglet.agent.app.observe;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.metrics.MeteredPod;
import io.cglet.agent.report.oom.OomWatch;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;

/**
 * A kubelet's pod that has a cgroup.
 *
 * @param spec empty if neither the kubelet nor a static pod's manifest tells it
 * @param status the kubelet's, or a missing node. Nobody changes it
 * @param children every cgroup directly below its own, the sandbox's too
 */
public record ObservedPod(
        Subject subject,
        QosClass qos,
        CgroupPath cgroup,
        Optional<Pod> spec,
        JsonNode status,
        List<CgroupPath> children,
        List<Watched> containers) {

    OomWatch.Pod toWatch() {
        List<OomWatch.Container> running = new ArrayList<>();
        for (Watched container : containers) {
            container.running().ifPresent(run -> running.add(toWatch(container, run.cgroup())));
        }
        return new OomWatch.Pod(subject, cgroup, running);
    }

    static OomWatch.Container toWatch(Watched container, CgroupPath cgroup) {
        long limit = container.limits().memoryBytes();
        return new OomWatch.Container(container.subject(), cgroup, limit > 0 ? Limit.of(limit) : Limit.UNLIMITED);
    }

    /** What the kubelet has not said, or not yet, is filled in from the cgroups. */
    public MeteredPod metered() {
        ObjectNode object = spec.map(Pod::document).orElseGet(JsonNodeFactory.instance::objectNode);
        object.put("apiVersion", "v1").put("kind", "Pod");
        object.withObjectProperty("metadata")
                .put("name", subject.key().name())
                .put("namespace", subject.key().namespace())
                .put("uid", subject.uid());
        if (status.isObject()) {
            object.set("status", status.deepCopy());
        }
        ObjectNode filled = object.withObjectProperty("status").put("qosClass", qos.toString());
        Map<String, CgroupPath> running = new TreeMap<>();
        for (Watched container : containers) {
            container.running().ifPresent(run -> running.put(container.subject().container(), run.cgroup()));
            addStatusIfMissing(filled, container);
        }
        return new MeteredPod(object, Optional.of(cgroup), running, OptionalLong.empty());
    }

    private static void addStatusIfMissing(ObjectNode podStatus, Watched container) {
        Subject subject = container.subject();
        ArrayNode statuses =
                podStatus.withArrayProperty(subject.initContainer() ? "initContainerStatuses" : "containerStatuses");
        for (JsonNode known : statuses) {
            if (known.path("name").asText().equals(subject.container())) {
                return;
            }
        }
        ObjectNode added =
                statuses.addObject().put("name", subject.container()).put("restartCount", container.restarts());
        container.running().ifPresent(run -> added.putObject("state").putObject("running"));
        container
                .spec()
                .flatMap(pod -> pod.spec().container(subject.container()))
                .flatMap(Container::image)
                .ifPresent(image -> added.put("image", image));
    }
}

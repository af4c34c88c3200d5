package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PresentImage;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.eviction.NodePressure;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The machine as a core/v1 Node. */
public final class NodeJson {
    public static final String CGROUP_ANNOTATION = "cglet/cgroup";
    public static final String CGROUP_ROOT_ANNOTATION = "cglet/cgroup-root";
    public static final String PODS_ANNOTATION = "cglet/admitted-pods";
    public static final String CPU_ANNOTATION = "cglet/requested-cpu";
    public static final String MEMORY_ANNOTATION = "cglet/requested-memory";

    private static final int MOST_IMAGE_NAMES = 5;

    private NodeJson() {}

    public static ObjectNode of(
            PodJson.Node node,
            Machine machine,
            AdmitHandlers admitHandlers,
            NodePressure pressure,
            NodeResources capacity,
            Subtree subtree,
            List<PodView> pods,
            Optional<RuntimeStatus> runtime,
            Moment readySince) {
        NodeConfig config = admitHandlers.config();
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Node");
        ObjectNode metadata = json.putObject("metadata")
                .put("name", node.name())
                .put("creationTimestamp", ApiTime.format(readySince));
        admitHandlers.labels().forEach(metadata.putObject("labels")::put);
        List<Amounts> requests = pods.stream()
                .filter(pod -> PodPhases.holdsResources(pod.state()))
                .map(pod -> pod.plan().requests())
                .toList();
        Amounts requested = requests.stream().reduce(Amounts.NONE, Amounts::plus);
        ObjectNode annotations = metadata.putObject("annotations")
                .put(CGROUP_ANNOTATION, subtree.cgroups().version().name().toLowerCase(Locale.ROOT))
                .put(CGROUP_ROOT_ANNOTATION, subtree.root().toString())
                .put(PODS_ANNOTATION, Integer.toString(requests.size()))
                .put(CPU_ANNOTATION, Quantity.ofMillis(requested.cpuMillis()).toString())
                .put(
                        MEMORY_ANNOTATION,
                        Quantity.ofBytes(requested.memoryBytes()).toString());
        if (node.simulated()) {
            annotations.put(PodAnnotations.SIMULATED, "true");
        }
        ObjectNode spec = json.putObject("spec");
        for (Taint taint : admitHandlers.taints()) {
            ObjectNode item = spec.withArrayProperty("taints").addObject().put("key", taint.key());
            PodJson.putUnlessEmpty(item.put("effect", taint.effect()), "value", taint.value());
        }
        ObjectNode status = json.putObject("status");
        putResources(status.putObject("capacity"), capacity, config);
        putResources(status.putObject("allocatable"), capacity.allocatable(config), config);
        Optional<String> trouble = runtime.flatMap(RuntimeStatus::trouble);
        status.putArray("conditions")
                .addObject()
                .put("type", "Ready")
                .put("status", trouble.isEmpty() ? "True" : "False")
                .put("reason", trouble.isEmpty() ? "KubeletReady" : "KubeletNotReady")
                .put("message", trouble.orElse(subtree.description()))
                .put(
                        "lastTransitionTime",
                        ApiTime.format(runtime.map(RuntimeStatus::since).orElse(readySince)));
        pressure.states().forEach((condition, state) -> {
            boolean holds = state.cause().isPresent();
            ObjectNode item = status.withArrayProperty("conditions")
                    .addObject()
                    .put("type", condition.toString())
                    .put("status", holds ? "True" : "False")
                    .put("reason", condition.reason(holds))
                    .put("lastTransitionTime", ApiTime.format(state.since()));
            state.cause().ifPresent(cause -> item.put("message", cause));
        });
        status.putArray("addresses").addObject().put("type", "Hostname").put("address", node.name());
        node.addresses()
                .forEach(address -> status.withArrayProperty("addresses")
                        .addObject()
                        .put("type", "InternalIP")
                        .put("address", address));
        status.putObject("nodeInfo")
                .put("architecture", machine.architecture())
                .put("operatingSystem", "linux")
                .put("kernelVersion", machine.kernelRelease())
                .put("osImage", machine.osName())
                .put(
                        "containerRuntimeVersion",
                        runtime.flatMap(RuntimeStatus::version).orElse("host://"));
        runtime.ifPresent(it -> putFeatures(status, it.features()));
        return json;
    }

    /** For the scheduler, which prefers a node that has a pod's images. */
    public static void putImages(ObjectNode node, List<PresentImage> images, int most) {
        ArrayNode list = node.withArray("/status/images");
        images.stream()
                .limit(most < 0 ? Long.MAX_VALUE : most)
                .forEach(image -> image.names().stream()
                        .limit(MOST_IMAGE_NAMES)
                        .forEach(list.addObject()
                                .put("sizeBytes", image.sizeBytes())
                                .putArray("names")::add));
    }

    private static void putFeatures(ObjectNode status, RuntimeStatus.Features features) {
        status.putObject("features").put("supplementalGroupsPolicy", features.supplementalGroupsPolicy());
        ArrayNode handlers = status.putArray("runtimeHandlers");
        features.handlers()
                .forEach(it -> handlers.addObject()
                        .put("name", it.name())
                        .putObject("features")
                        .put("recursiveReadOnlyMounts", it.recursiveReadOnlyMounts())
                        .put("userNamespaces", it.userNamespaces()));
    }

    private static void putResources(ObjectNode json, NodeResources resources, NodeConfig config) {
        resources.byName(config).forEach((name, amount) -> json.put(name, Amounts.format(name, amount)));
        json.put("pods", Integer.toString(config.maxPods()));
    }
}

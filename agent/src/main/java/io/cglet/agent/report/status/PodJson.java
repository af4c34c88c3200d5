package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.PodTotals;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A pod as a core/v1 Pod with its status. */
public final class PodJson {

    /** What a pod's JSON says of the node that it runs on. */
    public record Node(String name, String address, Optional<String> secondAddress, boolean simulated) {
        public Node(String name, String address, boolean simulated) {
            this(name, address, Optional.empty(), simulated);
        }

        /** One of each family that it has, the primary first. */
        public List<String> addresses() {
            return Stream.concat(Stream.of(address), secondAddress.stream()).toList();
        }
    }

    private PodJson() {}

    public static ObjectNode of(PodView view, Node node) {
        PodState pod = view.state();
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Pod");
        json.setAll(pod.desiredPod().document());
        ObjectNode metadata = json.withObjectProperty("metadata")
                .put("uid", pod.uid())
                .put("generation", pod.desired().generation())
                .put("creationTimestamp", ApiTime.format(pod.createdAt()));
        ObjectNode annotations = metadata.withObjectProperty("annotations")
                .put(PodAnnotations.SOURCE, pod.desired().latest().origin());
        if (node.simulated()) {
            annotations.put(PodAnnotations.SIMULATED, "true");
        }
        pod.termination()
                .filter(termination ->
                        termination.failure().isEmpty() && termination.cause() != Termination.Cause.RECREATED)
                .ifPresent(termination -> metadata.put("deletionTimestamp", ApiTime.format(termination.deadline()))
                        .put(
                                "deletionGracePeriodSeconds",
                                Math.max(
                                        0,
                                        termination
                                                .deadline()
                                                .since(termination.at())
                                                .toSeconds())));
        json.withObjectProperty("spec").put("nodeName", node.name());
        json.set("status", status(view, node));
        return json;
    }

    private static ObjectNode status(PodView view, Node node) {
        PodState pod = view.state();
        ObjectNode status = JsonNodeFactory.instance
                .objectNode()
                .put("phase", PodPhases.phase(pod).toString())
                .put("observedGeneration", pod.desired().generation())
                .put("qosClass", view.plan().qosClass().toString());
        pod.failure()
                .or(() -> pod.desired()
                        .statusReason()
                        .filter(statusReason -> pod.allocation().isEmpty()))
                .ifPresent(why -> status.put("reason", why.reason()).put("message", why.message()));
        ArrayNode conditions = status.putArray("conditions");
        PodConditions.of(pod, view.hasSandbox(), view.trouble())
                .forEach(condition -> conditions.add(condition(condition, view)));
        pod.allocation().ifPresent(allocation -> {
            status.put("startTime", ApiTime.format(allocation.startedAt()));
            putAddresses(status, "hostIP", node.addresses());
            putAddresses(
                    status,
                    "podIP",
                    view.addresses().isEmpty() && pod.pod().spec().hostNetwork() ? node.addresses() : view.addresses());
        });
        ContainerJson containers = new ContainerJson(view);
        pod.pod()
                .spec()
                .initContainers()
                .forEach(init ->
                        status.withArrayProperty("initContainerStatuses").add(containers.of(init)));
        pod.pod()
                .spec()
                .containers()
                .forEach(app -> status.withArrayProperty("containerStatuses").add(containers.of(app)));
        pod.ephemeralContainers()
                .forEach(it ->
                        status.withArrayProperty("ephemeralContainerStatuses").add(containers.of(it)));
        if (pod.allocation().isPresent()) {
            putResources(status, view);
        }

        return status;
    }

    /** What is in force is left out while the kernel does not hold all of it. */
    private static void putResources(ObjectNode status, PodView view) {
        PodSpec spec = view.state().pod().spec();
        Map<String, Quantity> requests = spec.totalRequests();
        ContainerJson.putQuantities(status, "allocatedResources", requests);
        if (view.trouble().isEmpty() && !PodConditions.isResizing(view.state())) {
            ObjectNode resources = status.putObject("resources");
            ContainerJson.putQuantities(resources, "requests", requests);
            ContainerJson.putQuantities(resources, "limits", PodTotals.limitsByName(spec));
        }
    }

    private static void putAddresses(ObjectNode status, String field, List<String> addresses) {
        addresses.stream().findFirst().ifPresent(first -> status.put(field, first));
        addresses.forEach(
                address -> status.withArrayProperty(field + "s").addObject().put("ip", address));
    }

    private static ObjectNode condition(PodConditions.Condition condition, PodView view) {
        Moment since = Optional.ofNullable(view.state().conditions().get(condition.type()))
                .filter(transition -> transition.status() == condition.status())
                .map(PodState.Transition::at)
                .orElse(view.at());
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("type", condition.type())
                .put("status", condition.status() ? "True" : "False")
                .put("observedGeneration", view.state().desired().generation())
                .put("lastTransitionTime", ApiTime.format(since));
        putUnlessEmpty(json, "reason", condition.reason());
        putUnlessEmpty(json, "message", condition.message());
        return json;
    }

    static void putUnlessEmpty(ObjectNode json, String field, String value) {
        if (!value.isEmpty()) {
            json.put(field, value);
        }
    }
}

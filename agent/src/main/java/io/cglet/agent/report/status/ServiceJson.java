package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ServiceEndpoints;
import io.cglet.agent.policy.service.ServicePod;
import io.cglet.agent.report.events.ApiTime;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A Service as a core/v1 Service. What a cluster has in EndpointSlices is in an annotation and a condition. */
public final class ServiceJson {
    public static final String ENDPOINTS = "cglet/endpoints";

    private ServiceJson() {}

    public static ObjectNode of(ServiceView view, String nodeAddress) {
        Service service = view.served().map(ServiceEndpoints::service).orElse(view.service());
        Optional<AllocatedService> allocated = view.served().map(ServiceEndpoints::allocated);
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", service.kind());
        ObjectNode metadata = json.putObject("metadata")
                .put("name", service.key().name())
                .put("namespace", service.key().namespace());
        allocated.ifPresent(it -> metadata.put("uid", it.uid())
                .put("creationTimestamp", ApiTime.format(Instant.ofEpochMilli(it.createdEpochMillis()))));
        service.labels().forEach(metadata.putObject("labels")::put);
        List<String> endpoints = view.served().map(ServiceJson::endpoints).orElse(List.of());
        metadata.putObject("annotations").put(ENDPOINTS, String.join(",", endpoints));
        json.set("spec", spec(service, allocated));

        ObjectNode status = json.putObject("status");
        ObjectNode balancer = status.putObject("loadBalancer");
        if (service.type() == Service.Type.LOAD_BALANCER && view.problem().isEmpty()) {
            balancer.putArray("ingress")
                    .addObject()
                    .put("ip", service.loadBalancerIp().orElse(nodeAddress));
        }
        Optional<StatusReason> unready = view.problem()
                .or(() -> view.served().filter(any -> endpoints.isEmpty()).map(ServiceJson::whyEmpty));
        ObjectNode ready = status.putArray("conditions")
                .addObject()
                .put("type", "Ready")
                .put("status", unready.isEmpty() ? "True" : "False");
        unready.ifPresent(why -> ready.put("reason", why.reason()).put("message", why.message()));
        return json;
    }

    private static List<String> endpoints(ServiceEndpoints served) {
        return served.service().ports().isEmpty()
                ? served.serving().stream().map(ServicePod::address).toList()
                : served.service().ports().stream()
                        .flatMap(port -> served.endpoints(port).stream())
                        .map(Object::toString)
                        .distinct()
                        .toList();
    }

    private static StatusReason whyEmpty(ServiceEndpoints served) {
        String why = served.serving().isEmpty()
                ? "none of the pods that it selects is ready"
                : "its pods have no port with the name and protocol of its targetPort";
        return new StatusReason(
                "NoEndpoints",
                served.selected().isEmpty() ? "no running pod of its namespace has the labels of its selector" : why);
    }

    private static ObjectNode spec(Service service, Optional<AllocatedService> allocated) {
        ObjectNode spec =
                JsonNodeFactory.instance.objectNode().put("type", service.type().toString());
        allocated
                .flatMap(AllocatedService::clusterIp)
                .or(service::clusterIp)
                .ifPresent(address ->
                        spec.put("clusterIP", address).putArray("clusterIPs").add(address));
        service.selector().forEach(spec.putObject("selector")::put);
        for (Service.Port port : service.ports()) {
            ObjectNode item = spec.withArrayProperty("ports").addObject();
            if (!port.name().isEmpty()) {
                item.put("name", port.name());
            }
            item.put("protocol", port.protocol()).put("port", port.port()).put("targetPort", port.targetPort());
            port.targetNumber().ifPresent(number -> item.put("targetPort", number));
            allocated.flatMap(it -> it.nodePortOf(port)).ifPresent(number -> item.put("nodePort", number));
        }
        service.externalIps()
                .forEach(address -> spec.withArrayProperty("externalIPs").add(address));
        service.loadBalancerIp().ifPresent(address -> spec.put("loadBalancerIP", address));
        service.loadBalancerSourceRanges()
                .forEach(range ->
                        spec.withArrayProperty("loadBalancerSourceRanges").add(range));
        if (service.type() == Service.Type.LOAD_BALANCER) {
            spec.put("allocateLoadBalancerNodePorts", service.allocateLoadBalancerNodePorts());
        }
        if (service.publishNotReadyAddresses()) {
            spec.put("publishNotReadyAddresses", true);
        }
        spec.put("sessionAffinity", service.affinitySeconds().isPresent() ? "ClientIP" : "None");
        service.affinitySeconds()
                .ifPresent(seconds ->
                        spec.withObject("/sessionAffinityConfig/clientIP").put("timeoutSeconds", seconds));
        return spec;
    }
}

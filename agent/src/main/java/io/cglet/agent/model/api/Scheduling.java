package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.StatusReason;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a pod asks of its node, besides resources.
 *
 * @param gates the names of its scheduling gates
 * @param nodeAffinity like the affinities to pods, only what is required: a preference needs nodes to choose from
 * @param spread the constraints that say {@code DoNotSchedule}
 * @param preempts whether it may push out pods of a lower priority
 * @param crossesNamespaces whether its affinity to other pods looks beyond its own namespace
 */
public record Scheduling(
        Optional<String> nodeName,
        List<String> gates,
        Optional<NodeSelector> nodeSelector,
        Optional<NodeSelector> nodeAffinity,
        List<PodAffinityTerm> podAffinity,
        List<PodAffinityTerm> podAntiAffinity,
        List<SpreadConstraint> spread,
        List<Toleration> tolerations,
        List<HostPort> hostPorts,
        boolean preempts,
        boolean crossesNamespaces) {
    /** The reason of a pod that waits for its gates. */
    public static final String GATED = "SchedulingGated";

    private static final String REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

    /** Pods to be with, or away from, on the nodes that share a value of the label {@code topologyKey}. */
    public record PodAffinityTerm(String topologyKey, PodSelector pods) {
        private static PodAffinityTerm of(JsonNode json) {
            return new PodAffinityTerm(JsonFields.textOrEmpty(json, "topologyKey"), PodSelector.of(json));
        }
    }

    /** Pods to spread over the values of the label {@code topologyKey}. */
    public record SpreadConstraint(String topologyKey, PodSelector pods, int maxSkew, int minDomains) {
        private static SpreadConstraint of(JsonNode json) {
            return new SpreadConstraint(
                    JsonFields.textOrEmpty(json, "topologyKey"),
                    PodSelector.of(json),
                    json.path("maxSkew").asInt(),
                    json.path("minDomains").asInt(1));
        }
    }

    /** An empty key or effect stands for any. */
    public record Toleration(String key, boolean anyValue, String value, String effect) {
        boolean covers(Taint taint) {
            return (key.isEmpty() || key.equals(taint.key()))
                    && (effect.isEmpty() || effect.equals(taint.effect()))
                    && (anyValue || value.equals(taint.value()));
        }
    }

    /** A port of the machine. */
    public record HostPort(String address, String protocol, int port) {
        private static final String EVERY_ADDRESS = "0.0.0.0";

        public boolean collidesWith(HostPort other) {
            return port == other.port
                    && protocol.equals(other.protocol)
                    && (address.equals(other.address)
                            || address.equals(EVERY_ADDRESS)
                            || other.address.equals(EVERY_ADDRESS));
        }

        @Override
        public String toString() {
            return (address.equals(EVERY_ADDRESS) ? "" : address + ":") + port + "/" + protocol;
        }
    }

    static Scheduling of(JsonNode spec, List<Container> inits, List<Container> apps) {
        JsonNode affinity = spec.path("affinity");
        return new Scheduling(
                JsonFields.text(spec, "nodeName"),
                JsonFields.list(spec, "schedulingGates", gate -> JsonFields.textOrEmpty(gate, "name")),
                Optional.of(JsonFields.textMap(spec, "nodeSelector"))
                        .filter(labels -> !labels.isEmpty())
                        .map(NodeSelector::ofLabels),
                JsonFields.object(affinity.path("nodeAffinity"), REQUIRED, NodeSelector::of),
                JsonFields.list(affinity.path("podAffinity"), REQUIRED, PodAffinityTerm::of),
                JsonFields.list(affinity.path("podAntiAffinity"), REQUIRED, PodAffinityTerm::of),
                spec.path("topologySpreadConstraints")
                        .valueStream()
                        .filter(it -> !it.path("whenUnsatisfiable").asText().equals("ScheduleAnyway"))
                        .map(SpreadConstraint::of)
                        .toList(),
                JsonFields.list(
                        spec,
                        "tolerations",
                        it -> new Toleration(
                                JsonFields.textOrEmpty(it, "key"),
                                JsonFields.textOrEmpty(it, "operator").equals("Exists"),
                                JsonFields.textOrEmpty(it, "value"),
                                JsonFields.textOrEmpty(it, "effect"))),
                hostPorts(inits, apps, spec.path("hostNetwork").asBoolean()),
                !JsonFields.textOrEmpty(spec, "preemptionPolicy").equals("Never"),
                affinity.findValue("namespaceSelector") != null || affinity.findValue("namespaces") != null);
    }

    /** A plain init container has ended before the pod serves, so only the others hold ports. */
    private static List<HostPort> hostPorts(List<Container> inits, List<Container> apps, boolean hostNetwork) {
        return Stream.concat(inits.stream().filter(Container::isSidecar), apps.stream())
                .flatMap(container -> container.ports().stream())
                .map(port -> new HostPort(
                        port.hostIp().isEmpty() ? HostPort.EVERY_ADDRESS : port.hostIp(),
                        port.protocol(),
                        hostNetwork ? port.containerPort() : port.hostPort()))
                .filter(port -> port.port() != 0)
                .toList();
    }

    public boolean tolerates(Taint taint) {
        return tolerations.stream().anyMatch(toleration -> toleration.covers(taint));
    }

    /** What its nodeSelector or its required node affinity asks of a node in vain. */
    public Optional<StatusReason> mismatch(String node, Map<String, String> labels) {
        return nodeSelector
                .flatMap(it -> it.unmetBy(node, labels))
                .map(why -> "its nodeSelector asks for " + why)
                .or(() -> nodeAffinity
                        .flatMap(it -> it.unmetBy(node, labels))
                        .map(why -> "its node affinity asks for " + why))
                .map(message -> new StatusReason("NodeAffinity", message));
    }

    /** The first of a node's taints that keeps it off. */
    public Optional<StatusReason> untolerated(List<Taint> taints) {
        return taints.stream()
                .filter(taint -> taint.bars() && !tolerates(taint))
                .findFirst()
                .map(taint -> new StatusReason("TaintToleration", "it does not tolerate the node's taint " + taint));
    }
}

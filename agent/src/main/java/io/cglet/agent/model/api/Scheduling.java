package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a pod asks of its node, besides resources.
 *
 * @param nodeTerms the required node affinity, of which one term must hold; empty for none
 * @param preempts whether it may push out pods of a lower priority
 * @param crossesNamespaces whether its affinity to other pods looks beyond its own namespace
 */
public record Scheduling(
        Map<String, String> nodeSelector,
        List<NodeTerm> nodeTerms,
        List<Toleration> tolerations,
        List<HostPort> hostPorts,
        boolean preempts,
        boolean crossesNamespaces) {
    /** Requirements of a node's labels and of its fields, which must all hold. */
    public record NodeTerm(List<Requirement> labels, List<Requirement> fields) {}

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
                JsonFields.textMap(spec, "nodeSelector"),
                JsonFields.list(
                        affinity.path("nodeAffinity").path("requiredDuringSchedulingIgnoredDuringExecution"),
                        "nodeSelectorTerms",
                        term -> new NodeTerm(
                                JsonFields.list(term, "matchExpressions", it -> Requirement.of(it, "key")),
                                JsonFields.list(term, "matchFields", it -> Requirement.of(it, "key")))),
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
}

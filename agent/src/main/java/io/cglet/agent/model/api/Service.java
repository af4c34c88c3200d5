package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A stable name and address for the pods that it selects.
 *
 * @param selector empty for one that selects no pod
 * @param clusterIp the address that the manifest asks for, or {@link #NONE}
 * @param affinitySeconds for how long a client keeps its pod
 * @param refusal the field that cglet cannot honour, with the cause. Such a Service is not served
 */
public record Service(
        NamespacedName key,
        Map<String, String> labels,
        Type type,
        Map<String, String> selector,
        List<Port> ports,
        Optional<String> clusterIp,
        List<String> externalIps,
        Optional<String> loadBalancerIp,
        List<String> loadBalancerSourceRanges,
        boolean allocateLoadBalancerNodePorts,
        boolean publishNotReadyAddresses,
        OptionalInt affinitySeconds,
        Optional<String> refusal)
        implements Policy {
    /** The {@code clusterIP} of a headless Service. */
    public static final String NONE = "None";

    public static final String SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges";
    public static final int FIRST_NODE_PORT = 30_000;
    public static final int LAST_NODE_PORT = 32_767;
    private static final int DEFAULT_AFFINITY_SECONDS = 10_800;

    public enum Type {
        CLUSTER_IP("ClusterIP"),
        NODE_PORT("NodePort"),
        LOAD_BALANCER("LoadBalancer"),
        EXTERNAL_NAME("ExternalName");

        private final String apiName;

        Type(String apiName) {
            this.apiName = apiName;
        }

        @Override
        public String toString() {
            return apiName;
        }
    }

    /**
     * One port of a Service.
     *
     * @param name empty only for a Service's single port
     * @param targetPort a number, or the name of a container's port
     */
    public record Port(String name, String protocol, int port, String targetPort, OptionalInt nodePort) {
        static Port of(JsonNode json) {
            int port = json.path("port").asInt();
            int nodePort = json.path("nodePort").asInt();
            return new Port(
                    JsonFields.textOrEmpty(json, "name"),
                    JsonFields.text(json, "protocol").orElse("TCP"),
                    port,
                    JsonFields.text(json, "targetPort")
                            .filter(it -> !it.equals("0"))
                            .orElse(Integer.toString(port)),
                    nodePort == 0 ? OptionalInt.empty() : OptionalInt.of(nodePort));
        }

        /** Empty if {@link #targetPort} is a name. */
        public OptionalInt targetNumber() {
            return targetPort.chars().allMatch(Character::isDigit)
                    ? OptionalInt.of(Integer.parseInt(targetPort))
                    : OptionalInt.empty();
        }
    }

    public static Service of(JsonNode json) {
        JsonNode spec = json.path("spec");
        ObjectMeta metadata = ObjectMeta.of(json.path("metadata"));
        return new Service(
                metadata.key(),
                metadata.labels(),
                Stream.of(Type.values())
                        .filter(it -> it.apiName.equals(spec.path("type").asText()))
                        .findFirst()
                        .orElse(Type.CLUSTER_IP),
                JsonFields.textMap(spec, "selector"),
                JsonFields.list(spec, "ports", Port::of),
                JsonFields.text(spec, "clusterIP")
                        .or(() -> JsonFields.texts(spec, "clusterIPs").stream()
                                .filter(it -> !it.isEmpty())
                                .findFirst()),
                JsonFields.texts(spec, "externalIPs"),
                JsonFields.text(spec, "loadBalancerIP"),
                sourceRanges(spec, metadata),
                spec.path("allocateLoadBalancerNodePorts").asBoolean(true),
                spec.path("publishNotReadyAddresses").asBoolean(),
                spec.path("sessionAffinity").asText().equals("ClientIP")
                        ? OptionalInt.of(spec.at("/sessionAffinityConfig/clientIP/timeoutSeconds")
                                .asInt(DEFAULT_AFFINITY_SECONDS))
                        : OptionalInt.empty(),
                refusalIn(spec));
    }

    /** Kubernetes also takes them from an annotation. */
    private static List<String> sourceRanges(JsonNode spec, ObjectMeta metadata) {
        List<String> ranges = JsonFields.texts(spec, "loadBalancerSourceRanges");
        String annotated = metadata.annotations().getOrDefault(SOURCE_RANGES, "");
        return (ranges.isEmpty() && !annotated.isBlank() ? Stream.of(annotated.split(",", -1)) : ranges.stream())
                .map(String::strip)
                .toList();
    }

    private static Optional<String> refusalIn(JsonNode spec) {
        if (spec.path("type").asText().equals(Type.EXTERNAL_NAME.apiName)) {
            return Optional.of("spec.type: cglet has no ExternalName; have the clients use the external name itself");
        }
        if (JsonFields.text(spec, "loadBalancerClass").isPresent()) {
            return Optional.of(
                    "spec.loadBalancerClass: no other load balancer runs here; remove it to use the machine's address");
        }
        if (spec.path("ports").findValuesAsText("protocol").contains("SCTP")) {
            return Optional.of("spec.ports[].protocol: cglet forwards TCP and UDP, and not SCTP");
        }
        Map<String, Boolean> needsIpv6 = new TreeMap<>(Map.of(
                "ipFamilyPolicy", spec.path("ipFamilyPolicy").asText().equals("RequireDualStack"),
                "ipFamilies", JsonFields.texts(spec, "ipFamilies").contains("IPv6"),
                "clusterIPs", hasIpv6(JsonFields.texts(spec, "clusterIPs")),
                "externalIPs", hasIpv6(JsonFields.texts(spec, "externalIPs")),
                "clusterIP", spec.path("clusterIP").asText().contains(":"),
                "loadBalancerIP", spec.path("loadBalancerIP").asText().contains(":")));
        return needsIpv6.entrySet().stream()
                .filter(Map.Entry::getValue)
                .findFirst()
                .map(field -> "spec." + field.getKey() + ": cglet's Services have only IPv4 addresses");
    }

    private static boolean hasIpv6(List<String> addresses) {
        return addresses.stream().anyMatch(it -> it.contains(":"));
    }

    public boolean isHeadless() {
        return clusterIp.equals(Optional.of(NONE));
    }

    public boolean needsNodePort(Port port) {
        return port.nodePort().isPresent()
                || type == Type.NODE_PORT
                || (type == Type.LOAD_BALANCER && allocateLoadBalancerNodePorts);
    }

    public boolean selects(NamespacedName pod, Map<String, String> podLabels) {
        return !selector.isEmpty()
                && pod.namespace().equals(key.namespace())
                && podLabels.entrySet().containsAll(selector.entrySet());
    }
}

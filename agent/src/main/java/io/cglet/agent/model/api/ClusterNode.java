package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.StatusReason;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What admission reads of this node's Node object, which others write to as well.
 *
 * @param noExecute the only taints that bind a pod which names its node
 * @param extendedResources the capacity of each, whoever announced it
 * @param hostIps what its pods are to give as their host's addresses, the primary first
 */
public record ClusterNode(
        Map<String, String> labels, List<Taint> noExecute, Map<String, Long> extendedResources, List<String> hostIps) {
    /** Outside a cluster, and until the Node has been read. */
    public static final ClusterNode NONE = new ClusterNode(Map.of(), List.of(), Map.of(), List.of());

    /** The annotation that lists the extended resources and the addresses which the agent itself has put in the status. */
    public static final String OWN_STATUS = "cglet/own-status";

    private static final String OS_LABEL = "kubernetes.io/os";

    public static ClusterNode of(JsonNode node) {
        return new ClusterNode(
                node.at("/metadata/labels")
                        .propertyStream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, it -> it.getValue().asText())),
                node.at("/spec/taints")
                        .valueStream()
                        .map(it -> new Taint(
                                it.path("key").asText(),
                                it.path("value").asText(),
                                it.path("effect").asText()))
                        .filter(it -> it.effect().equals("NoExecute"))
                        .toList(),
                node.at("/status/capacity")
                        .propertyStream()
                        .filter(it -> isExtended(it.getKey()))
                        .collect(Collectors.toMap(
                                Map.Entry::getKey,
                                it -> isAnAgents(node, it.getKey())
                                        ? 0
                                        : amount(it.getValue().asText()))),
                hostIps(node.at("/status/addresses")));
    }

    /** The kubelet's choice: internal addresses go before external ones, and the first of each family counts. */
    private static List<String> hostIps(JsonNode addresses) {
        Map<Boolean, String> byFamily = new LinkedHashMap<>();
        Stream.of("InternalIP", "ExternalIP")
                .flatMap(type -> addresses
                        .valueStream()
                        .filter(it -> it.path("type").asText().equals(type)))
                .flatMap(it -> IpAddresses.parse(it.path("address").asText()).stream())
                .map(IpAddresses::format)
                .forEach(address -> byFamily.putIfAbsent(IpAddresses.isV6(address), address));
        return List.copyOf(byFamily.values());
    }

    /** What this agent, or the kubelet before it, had from a device plugin that it no longer knows is not there to be had. */
    private static boolean isAnAgents(JsonNode node, String resource) {
        JsonNode own = node.at("/metadata/annotations").path(OWN_STATUS);
        return own.isMissingNode()
                ? !node.at("/status/nodeInfo/kubeletVersion").asText().isEmpty()
                : List.of(own.asText().split(",", -1)).contains(resource);
    }

    public static boolean isExtended(String resource) {
        return resource.contains("/");
    }

    /** The API server takes amounts that no long holds. */
    private static long amount(String quantity) {
        try {
            return Quantity.parse(quantity).value();
        } catch (IllegalArgumentException | ArithmeticException tooLarge) {
            return Long.MAX_VALUE;
        }
    }

    /** With the labels that the node gives itself, which may not have reached the API server yet. */
    public ClusterNode withOwnLabels(Map<String, String> own) {
        Map<String, String> all = new HashMap<>(labels);
        all.putAll(own);
        return new ClusterNode(all, noExecute, extendedResources, hostIps);
    }

    /** The kubelet's checks of a new pod, which may have passed no scheduler (pkg/kubelet/lifecycle/predicate.go). */
    public Optional<StatusReason> rejection(Pod pod, String nodeName) {
        Scheduling scheduling = pod.spec().scheduling();
        return Optional.ofNullable(pod.metadata().labels().get(OS_LABEL))
                .filter(os -> !os.equals("linux"))
                .map(os -> new StatusReason(
                        "PodOSSelectorNodeLabelDoesNotMatch",
                        "its label " + OS_LABEL + " is " + os + ", but the node's is linux"))
                .or(() -> scheduling.mismatch(nodeName, labels))
                .or(() -> scheduling.untolerated(noExecute));
    }
}

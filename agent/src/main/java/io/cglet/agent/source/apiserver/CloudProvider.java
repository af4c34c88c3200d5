package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.config.NodeConfig;
import java.util.Collection;
import java.util.Optional;

/** What a Node leaves to a cloud controller manager, and tells it, with {@code --cloud-provider=external}. */
final class CloudProvider {
    private static final String UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";
    private static final String PROVIDED_IP = "alpha.kubernetes.io/provided-node-ip";

    private CloudProvider() {}

    /** The taint keeps pods off until the controller has given the Node its labels and addresses. */
    static void prepareRegistration(NodeConfig config, ObjectNode node) {
        if (config.cluster().externalCloudProvider()) {
            if (!node.at("/spec/taints").findValuesAsText("key").contains(UNINITIALIZED)) {
                node.withArray("/spec/taints")
                        .addObject()
                        .put("key", UNINITIALIZED)
                        .put("value", "true")
                        .put("effect", Taint.NO_SCHEDULE);
            }
            providedIps(config)
                    .ifPresent(ips -> node.withObject("/metadata/annotations").put(PROVIDED_IP, ips));
        }
    }

    /**
     * The node states addresses only until there are any, and no IP address unless it was given one.
     *
     * @param known the Node as the API server has it, if it does
     */
    static void leaveAddresses(NodeConfig config, ObjectNode wanted, Collection<ObjectNode> known) {
        if (!config.cluster().externalCloudProvider()) {
            return;
        }
        if (config.network().addresses().isEmpty()) {
            wanted.withArray("/status/addresses")
                    .removeIf(it -> !it.path("type").asText().equals("Hostname"));
        }
        known.stream()
                .map(node -> node.at("/status/addresses"))
                .filter(addresses -> !addresses.isEmpty())
                .forEach(addresses -> wanted.withObjectProperty("status").set("addresses", addresses.deepCopy()));
    }

    /** Empty if the Node has the annotation, or lacks it, as it should. */
    static Optional<ObjectNode> annotationPatch(NodeConfig config, JsonNode there) {
        Optional<String> ips = providedIps(config);
        if (ips.orElse("")
                .equals(there.at("/metadata/annotations").path(PROVIDED_IP).asText())) {
            return Optional.empty();
        }
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.withObject("/metadata/annotations").put(PROVIDED_IP, ips.orElse(null));
        return Optional.of(patch);
    }

    private static Optional<String> providedIps(NodeConfig config) {
        return Optional.of(String.join(",", config.network().statedAddresses()))
                .filter(ips -> config.cluster().externalCloudProvider() && !ips.isEmpty());
    }
}

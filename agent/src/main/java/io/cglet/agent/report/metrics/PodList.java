package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** {@code /pods}, which anyone who can reach the port may read. */
final class PodList {
    private PodList() {}

    static ObjectNode of(List<MeteredPod> pods) {
        ObjectNode list =
                JsonNodeFactory.instance.objectNode().put("kind", "PodList").put("apiVersion", "v1");
        list.putObject("metadata");
        ArrayNode items = list.putArray("items");
        pods.forEach(pod -> items.add(withoutPrivateText(pod.object().deepCopy())));
        return list;
    }

    /**
     * A spec only refers to Secrets, but passwords are also written straight into variables and a probe's headers, and a
     * container's termination message or the error of its start can repeat any of them.
     */
    private static ObjectNode withoutPrivateText(ObjectNode pod) {
        for (String list : List.of("env", "httpHeaders")) {
            pod.path("spec").findValues(list).forEach(entries -> entries.forEach(entry -> drop(entry, "value")));
        }
        for (String state : List.of("terminated", "waiting")) {
            pod.path("status").findValues(state).forEach(found -> drop(found, "message"));
        }
        drop(pod.at("/metadata/annotations"), "kubectl.kubernetes.io/last-applied-configuration");
        return pod;
    }

    private static void drop(JsonNode parent, String field) {
        if (parent instanceof ObjectNode object) {
            object.remove(field);
        }
    }
}

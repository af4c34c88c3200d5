package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The API server's defaults for a Pod (pkg/apis/core/v1/defaults.go). Applying them twice changes nothing more. */
final class PodDefaults {
    private static final List<String> PROBES = List.of("startupProbe", "livenessProbe", "readinessProbe");

    private PodDefaults() {}

    static ObjectNode appliedTo(ObjectNode document) {
        ObjectNode pod = document.objectNode().put("apiVersion", "v1").put("kind", "Pod");
        pod.setAll((ObjectNode) normalized(document));
        orElse(pod.withObjectProperty("metadata"), "namespace", ObjectMeta.DEFAULT_NAMESPACE);
        ObjectNode spec = pod.withObjectProperty("spec");
        orElse(spec, "restartPolicy", "Always");
        orElse(spec, "dnsPolicy", "ClusterFirst");
        orElse(spec, "schedulerName", "default-scheduler");
        JsonFields.text(spec, "serviceAccount").ifPresent(name -> orElse(spec, "serviceAccountName", name));
        long grace = JsonFields.number(spec, "terminationGracePeriodSeconds").orElse(30);
        if (grace < 0 || !spec.has("terminationGracePeriodSeconds")) {
            spec.put("terminationGracePeriodSeconds", grace < 0 ? 1 : 30);
        }
        roundUp(spec.path("overhead"));
        for (String list : List.of("initContainers", "containers", "ephemeralContainers")) {
            for (JsonNode container : spec.path(list)) {
                if (container instanceof ObjectNode object) {
                    container(object);
                }
            }
        }
        podLevelResources(spec);
        return pod;
    }

    /** A copy without null fields, in which a number has the type that parsing it again would give, for equality's sake. */
    private static JsonNode normalized(JsonNode node) {
        if (node instanceof ObjectNode object) {
            // Most have a field or two, and a map of the default size would be a fifth of what a pod takes.
            ObjectNode copy = new ObjectNode(JsonNodeFactory.instance, new LinkedHashMap<>(object.size() * 4 / 3 + 1));
            for (Map.Entry<String, JsonNode> field : object.properties()) {
                if (!field.getValue().isNull()) {
                    copy.set(field.getKey(), normalized(field.getValue()));
                }
            }
            return copy;
        }
        if (node instanceof ArrayNode array) {
            ArrayNode copy = array.arrayNode(array.size());
            for (JsonNode item : array) {
                copy.add(normalized(item));
            }
            return copy;
        }
        return node.isLong() && node.canConvertToInt() ? JsonNodeFactory.instance.numberNode(node.intValue()) : node;
    }

    private static void container(ObjectNode container) {
        JsonFields.text(container, "image").ifPresent(image -> orElse(container, "imagePullPolicy", pullPolicy(image)));
        orElse(container, "terminationMessagePath", "/dev/termination-log");
        orElse(container, "terminationMessagePolicy", "File");
        ObjectNode resources = container.withObjectProperty("resources");
        roundUp(resources.path("requests"));
        roundUp(resources.path("limits"));
        for (Map.Entry<String, JsonNode> limit : resources.path("limits").properties()) {
            resources.withObjectProperty("requests").putIfAbsent(limit.getKey(), limit.getValue());
        }
        for (JsonNode port : container.path("ports")) {
            orElse(port, "protocol", "TCP");
        }
        for (JsonNode variable : container.path("env")) {
            orElse(variable.path("valueFrom").path("fieldRef"), "apiVersion", "v1");
        }
        for (String name : PROBES) {
            if (container.path(name) instanceof ObjectNode probe) {
                zeroOrElse(probe, "timeoutSeconds", 1);
                zeroOrElse(probe, "periodSeconds", 10);
                zeroOrElse(probe, "successThreshold", 1);
                zeroOrElse(probe, "failureThreshold", 3);
                httpGet(probe);
            }
        }
        for (JsonNode hook : container.path("lifecycle")) {
            httpGet(hook);
        }
    }

    private static void httpGet(JsonNode handler) {
        orElse(handler.path("httpGet"), "path", "/");
        orElse(handler.path("httpGet"), "scheme", "HTTP");
    }

    static String pullPolicy(String image) {
        int digest = image.indexOf('@');
        String name = image.substring(0, digest < 0 ? image.length() : digest);
        boolean tagged = name.lastIndexOf(':') > name.lastIndexOf('/');
        return name.endsWith(":latest") || (!tagged && digest < 0) ? "Always" : "IfNotPresent";
    }

    /** Once a pod has any limit of its own, a missing request becomes its containers' total, or else the limit. */
    private static void podLevelResources(ObjectNode spec) {
        if (!(spec.path("resources") instanceof ObjectNode resources)) {
            return;
        }
        roundUp(resources.path("requests"));
        roundUp(resources.path("limits"));
        if (resources.path("limits").isEmpty()) {
            return;
        }
        Map<String, Quantity> containers = PodSpec.of(spec).containerRequests();
        for (String name : List.of(ResourceRequirements.CPU, ResourceRequirements.MEMORY)) {
            Quantity total = containers.get(name);
            if (total != null) {
                orElse(resources.withObjectProperty("requests"), name, total.toString());
            }
        }
        for (Map.Entry<String, JsonNode> limit : resources.path("limits").properties()) {
            resources.withObjectProperty("requests").putIfAbsent(limit.getKey(), limit.getValue());
        }
    }

    private static void roundUp(JsonNode quantities) {
        for (Map.Entry<String, JsonNode> entry : quantities.properties()) {
            entry.setValue(TextNode.valueOf(Quantity.parse(entry.getValue().asText())
                    .roundedUpToMillis()
                    .toString()));
        }
    }

    private static void orElse(JsonNode parent, String name, String value) {
        if (parent instanceof ObjectNode object && JsonFields.text(object, name).isEmpty()) {
            object.put(name, value);
        }
    }

    private static void zeroOrElse(ObjectNode parent, String name, int value) {
        if (parent.path(name).asInt() == 0) {
            parent.put(name, value);
        }
    }
}

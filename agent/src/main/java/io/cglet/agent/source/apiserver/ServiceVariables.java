package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The variables by which a pod finds Services, named as Docker's links were (pkg/kubelet/envvars). */
final class ServiceVariables {
    private static final NamespacedName KUBERNETES = new NamespacedName("default", "kubernetes");

    private ServiceVariables() {}

    /** The API server's own Service is there for every pod. */
    static Map<String, String> of(Map<NamespacedName, ObjectNode> services, Optional<String> namespace) {
        Map<String, String> variables = new TreeMap<>();
        Optional.ofNullable(services.get(KUBERNETES)).ifPresent(service -> add(service, variables));
        services.forEach((key, service) -> {
            if (namespace.equals(Optional.of(key.namespace()))) {
                add(service, variables);
            }
        });
        return variables;
    }

    private static String variable(String name) {
        return name.toUpperCase(Locale.ROOT).replace('-', '_');
    }

    private static void add(JsonNode service, Map<String, String> variables) {
        String address = service.at("/spec/clusterIP").asText();
        JsonNode ports = service.at("/spec/ports");
        if (address.isEmpty() || address.equals("None") || ports.isEmpty()) {
            return;
        }
        String name = variable(service.at("/metadata/name").asText());
        variables.put(name + "_SERVICE_HOST", address);
        for (int i = ports.size() - 1; i >= 0; i--) {
            String port = ports.get(i).path("port").asText();
            String protocol = ports.get(i).path("protocol").asText("TCP").toLowerCase(Locale.ROOT);
            String url = protocol + "://" + (address.contains(":") ? "[" + address + "]" : address) + ":" + port;
            // The first port is written last, and so has the short names.
            variables.put(name + "_SERVICE_PORT", port);
            variables.put(name + "_PORT", url);
            if (ports.get(i).has("name")) {
                variables.put(
                        name + "_SERVICE_PORT_"
                                + variable(ports.get(i).path("name").asText()),
                        port);
            }
            String prefix = name + "_PORT_" + port + "_" + variable(protocol);
            variables.putAll(Map.of(
                    prefix, url, prefix + "_PROTO", protocol, prefix + "_PORT", port, prefix + "_ADDR", address));
        }
    }
}

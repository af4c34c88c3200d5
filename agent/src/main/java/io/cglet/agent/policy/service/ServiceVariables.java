package io.cglet.agent.policy.service;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Service;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The variables by which a pod finds a Service, named as Docker's links were (pkg/kubelet/envvars). */
public final class ServiceVariables {
    private static final NamespacedName KUBERNETES = new NamespacedName("default", "kubernetes");

    private ServiceVariables() {}

    /** Of a cluster's Services. The API server's own is there for every pod. */
    public static Map<String, String> inCluster(Map<NamespacedName, ObjectNode> services, Optional<String> namespace) {
        Map<String, String> variables = new TreeMap<>();
        Stream.concat(
                        Stream.ofNullable(services.get(KUBERNETES)),
                        services.entrySet().stream()
                                .filter(it ->
                                        namespace.equals(Optional.of(it.getKey().namespace())))
                                .map(Map.Entry::getValue))
                .map(Service::of)
                .filter(service -> !service.isHeadless())
                .forEach(service -> service.clusterIp().ifPresent(address -> variables.putAll(of(service, address))));
        return variables;
    }

    static Map<String, String> of(Service service, String address) {
        Map<String, String> variables = new HashMap<>();
        String name = variable(service.key().name());
        for (Service.Port port : service.ports()) {
            String number = Integer.toString(port.port());
            String protocol = port.protocol().toLowerCase(Locale.ROOT);
            String url = protocol + "://" + (address.contains(":") ? "[" + address + "]" : address) + ":" + number;
            // The first port has the short names.
            Map.of("_SERVICE_HOST", address, "_SERVICE_PORT", number, "_PORT", url)
                    .forEach((suffix, value) -> variables.putIfAbsent(name + suffix, value));
            if (!port.name().isEmpty()) {
                variables.put(name + "_SERVICE_PORT_" + variable(port.name()), number);
            }
            String prefix = name + "_PORT_" + number + "_" + port.protocol();
            variables.putAll(Map.of(
                    prefix, url, prefix + "_PROTO", protocol, prefix + "_PORT", number, prefix + "_ADDR", address));
        }
        return variables;
    }

    private static String variable(String name) {
        return name.toUpperCase(Locale.ROOT).replace('-', '_');
    }
}

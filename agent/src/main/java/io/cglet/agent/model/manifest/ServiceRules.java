package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.model.document.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The API server's rules for Services. Every address that passes them can go into an nftables rule as it is. */
final class ServiceRules {
    private static final int LAST_PORT = 65_535;
    private static final int LONGEST_AFFINITY_SECONDS = 86_400;
    private static final Pattern IPV6 = Pattern.compile("[0-9a-fA-F]*:[0-9a-fA-F:.]+(/[0-9]{1,3})?");

    /** Loopback, link-local, multicast and "this network", which are no Service's to take. */
    private static final List<Cidr> SPECIAL = Stream.of("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")
            .map(Cidr::parse)
            .toList();

    private ServiceRules() {}

    static void check(Field object) {
        Field spec = object.get("spec");
        boolean balanced = spec.get("type").is("LoadBalancer");
        boolean hasNodePorts = balanced || spec.get("type").is("NodePort");
        boolean headless = checkClusterIp(spec, hasNodePorts);
        if (spec.get("ports").items().isEmpty()
                && !headless
                && !spec.get("type").is("ExternalName")) {
            spec.get("ports").error("is required", "list one such as {port: 80, targetPort: 8080}");
        }
        checkPorts(spec.get("ports").items(), hasNodePorts);
        MetadataRules.labels(spec.get("selector"));
        spec.get("externalIPs").items().forEach(ServiceRules::address);
        if (spec.get("loadBalancerIP").hasText()) {
            address(spec.get("loadBalancerIP"));
        }
        Field ranges = spec.get("loadBalancerSourceRanges");
        ranges.items().forEach(range -> range(range, range.text()));
        Field annotated = object.get("metadata", "annotations", Service.SOURCE_RANGES);
        if (!annotated.text().isBlank()) {
            Stream.of(annotated.text().split(",", -1)).forEach(text -> range(annotated, text));
        }
        if (!balanced && !ranges.items().isEmpty()) {
            ranges.error("needs type: LoadBalancer", "");
        }
        spec.get("sessionAffinityConfig", "clientIP", "timeoutSeconds").requireRange(1, LONGEST_AFFINITY_SECONDS);
    }

    /** Says whether the Service is headless. */
    private static boolean checkClusterIp(Field spec, boolean hasNodePorts) {
        List<Field> all = Stream.concat(Stream.of(spec.get("clusterIP")), spec.get("clusterIPs").items().stream())
                .filter(Field::hasText)
                .toList();
        all.stream().filter(it -> !it.is(Service.NONE)).forEach(ServiceRules::address);
        if (spec.get("clusterIP").hasText()
                && all.size() > 1
                && !all.get(1).is(all.get(0).text())) {
            all.get(1).error("must be the same as clusterIP", "");
        }
        boolean headless = !all.isEmpty() && all.get(0).is(Service.NONE);
        if (headless && hasNodePorts) {
            all.get(0).error("cannot be None for the type " + spec.get("type").text(), "remove it");
        }
        return headless;
    }

    private static void checkPorts(List<Field> ports, boolean hasNodePorts) {
        Map<String, Field> names = new HashMap<>();
        Set<String> taken = new HashSet<>();
        for (Field port : ports) {
            if (ports.size() > 1 && !port.get("name").hasText()) {
                port.get("name").error("is required when there are several ports", "");
            }
            Names.DNS_LABEL.check(port.get("name"));
            Rules.unique(port.get("name"), names);
            port.get("port").requireRange(1, LAST_PORT);
            Field target = port.get("targetPort");
            target.requireRange(0, LAST_PORT);
            if (target.integer().isEmpty()) {
                Names.PORT.check(target);
            }
            List<Field> numbers = new ArrayList<>(List.of(port.get("port")));
            Field nodePort = port.get("nodePort");
            if (nodePort.integer().orElse(0) != 0) {
                numbers.add(nodePort);
                nodePort.requireRange(Service.FIRST_NODE_PORT, Service.LAST_NODE_PORT);
                if (!hasNodePorts) {
                    nodePort.error("needs type: NodePort or LoadBalancer", "set the type, or remove this");
                }
            }
            String protocol =
                    port.get("protocol").hasText() ? port.get("protocol").text() : "TCP";
            for (Field number : numbers) {
                if (number.hasText() && !taken.add(number.name() + protocol + number.text())) {
                    number.error(number.text() + "/" + protocol + " is listed twice", "change one of them");
                }
            }
        }
    }

    private static void address(Field field) {
        if (!Cidr.isAddress(field.text()) && !IPV6.matcher(field.text()).matches()) {
            field.error("\"" + field.text() + "\" is not an IP address", "");
        } else if (SPECIAL.stream().anyMatch(range -> range.contains(field.text()))) {
            field.error(field.text() + " is a loopback, link-local or multicast address", "");
        }
    }

    private static void range(Field field, String text) {
        if (!IPV6.matcher(text.strip()).matches()) {
            field.parse(any -> Cidr.parse(text));
        }
    }

    static Service service(Field object, JsonNode json) {
        Service service = Service.of(json);
        if (service.refusal().isPresent()) {
            object.warn("this Service is not served: " + service.refusal().get(), "");
        } else if (service.selector().isEmpty()) {
            object.get("spec", "selector")
                    .warn("is missing, so this Service has no endpoints", "cglet takes them only from pods");
        }
        return service;
    }
}

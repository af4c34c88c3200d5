package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * How pods find Services: by name and by variable.
 *
 * @param nameserver the DNS server that knows the names too, if one runs
 * @param variables by namespace
 */
public record ServiceNames(
        String domain, List<Name> names, Optional<String> nameserver, Map<String, Map<String, String>> variables) {
    public static final ServiceNames NONE = new ServiceNames("", List.of(), Optional.empty(), Map.of());

    /** A name within its namespace, such as {@code db} or {@code db-0.db}, and one of its addresses. */
    public record Name(NamespacedName key, String address) {}

    public static ServiceNames of(List<ServiceEndpoints> services, String domain, Optional<String> nameserver) {
        Map<String, Map<String, String>> variables = new HashMap<>();
        services.stream()
                .map(ServiceEndpoints::allocated)
                .forEach(it -> it.clusterIp()
                        .ifPresent(address -> variables
                                .computeIfAbsent(it.key().namespace(), any -> new TreeMap<>())
                                .putAll(ServiceVariables.of(it.service(), address))));
        // The addresses that never change come first, so that a change of the others does not move them in a file.
        Set<String> clusterIps = services.stream()
                .flatMap(it -> it.allocated().clusterIp().stream())
                .collect(Collectors.toSet());
        List<Name> names = services.stream()
                .flatMap(ServiceEndpoints::names)
                .sorted(Comparator.comparing(it -> !clusterIps.contains(it.address())))
                .toList();
        return new ServiceNames(domain, names, nameserver, variables);
    }

    public Map<String, String> variablesFor(Pod pod) {
        return pod.spec().linksServices() ? variables.getOrDefault(pod.key().namespace(), Map.of()) : Map.of();
    }

    /**
     * As lines of /etc/hosts, with every form that a cluster's search path would complete.
     *
     * @param machine the address under which the reader reaches a host pod
     */
    public String hostsFor(String namespace, String machine) {
        return lines(machine, key -> {
            String qualified = key.name() + "." + key.namespace();
            return String.join(" ", fullName(key), qualified + ".svc", qualified)
                    + (key.namespace().equals(namespace) ? " " + key.name() : "");
        });
    }

    /** The same with full names alone, for a DNS server. */
    public String zone(String machine) {
        return lines(machine, this::fullName);
    }

    private String fullName(NamespacedName key) {
        return key.name() + "." + key.namespace() + ".svc." + domain;
    }

    private String lines(String machine, Function<NamespacedName, String> forms) {
        return names.stream()
                .map(it ->
                        (Cidr.isLoopback(it.address()) ? machine : it.address()) + "\t" + forms.apply(it.key()) + "\n")
                .collect(Collectors.joining());
    }
}

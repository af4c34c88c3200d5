package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.config.NodeConfig;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * All that the kernel is to do for Services.
 *
 * @param services the oldest first
 * @param podAddresses those of the pods with a network of their own, which alone may use a cluster IP beside the machine
 * @param hostPorts those that the runtime forwards to pods
 */
public record ProxyPlan(
        Cidr range,
        ImageConfig.Dns dns,
        String nodeAddress,
        List<ServiceEndpoints> services,
        SortedSet<String> podAddresses,
        List<Frontends.UsedPort> hostPorts) {

    public static ProxyPlan of(
            List<AllocatedService> services, List<ServicePod> pods, NodeConfig config, String nodeAddress) {
        List<ServicePod> networked = pods.stream()
                .filter(pod -> !pod.onMachine() && !services.isEmpty())
                .toList();
        return new ProxyPlan(
                config.serviceCidr(),
                config.images().dns(),
                nodeAddress,
                services.stream().map(it -> ServiceEndpoints.of(it, pods)).toList(),
                networked.stream().map(ServicePod::address).collect(Collectors.toCollection(TreeSet::new)),
                networked.stream()
                        .flatMap(pod -> pod.ports().stream())
                        .filter(port -> port.hostPort() > 0)
                        .map(port -> new Frontends.UsedPort(
                                port.protocol(),
                                Optional.of(port.hostIp()).filter(it -> !it.isEmpty() && !it.equals("0.0.0.0")),
                                port.hostPort()))
                        .toList());
    }

    public List<AllocatedService> allocations() {
        return services.stream().map(ServiceEndpoints::allocated).toList();
    }

    /** Those of the pods that get new connections. */
    public Set<String> servingUids() {
        return services.stream()
                .flatMap(it -> it.serving().stream())
                .map(ServicePod::uid)
                .collect(Collectors.toSet());
    }

    public ServiceNames names(Optional<String> nameserver) {
        return services.isEmpty() ? ServiceNames.NONE : ServiceNames.of(services, dns.ownDomain(), nameserver);
    }
}

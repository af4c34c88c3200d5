package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Service;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A Service with the pods that it selects, ready or not. */
public record ServiceEndpoints(AllocatedService allocated, List<ServicePod> selected) {
    /** Where one port of a Service leads. */
    public record Endpoint(String address, int port) {
        @Override
        public String toString() {
            return address + ":" + port;
        }
    }

    public static ServiceEndpoints of(AllocatedService allocated, List<ServicePod> pods) {
        return new ServiceEndpoints(
                allocated,
                pods.stream()
                        .filter(pod -> allocated.service().selects(pod.key(), pod.labels()))
                        .toList());
    }

    public Service service() {
        return allocated.service();
    }

    /** The pods that get new connections. */
    public List<ServicePod> serving() {
        return selected.stream()
                .filter(pod -> pod.ready() || (service().publishNotReadyAddresses() && !pod.stopping()))
                .toList();
    }

    public List<Endpoint> endpoints(Service.Port port) {
        return serving().stream()
                .flatMap(pod -> pod.targetOf(port).map(number -> new Endpoint(pod.address(), number)).stream())
                .distinct()
                .toList();
    }

    /** Whether one of its own pods would listen on this port of the machine. */
    public boolean listensOnMachine(Service.Port port, int number) {
        return selected.stream()
                .anyMatch(pod -> pod.onMachine() && pod.targetOf(port).equals(Optional.of(number)));
    }

    /** Its members come before the Service itself, since a reverse lookup takes the first name of an address. */
    Stream<ServiceNames.Name> names() {
        NamespacedName key = service().key();
        // Peers that find each other before they are ready also need each other while they leave.
        List<ServicePod> members = service().publishNotReadyAddresses() ? selected : serving();
        return Stream.concat(
                members.stream()
                        .filter(pod ->
                                pod.hostname().isPresent() && pod.subdomain().equals(Optional.of(key.name())))
                        .map(pod -> new ServiceNames.Name(
                                new NamespacedName(
                                        key.namespace(), pod.hostname().orElseThrow() + "." + key.name()),
                                pod.address())),
                allocated
                        .clusterIp()
                        .map(Stream::of)
                        .orElseGet(
                                () -> members.stream().map(ServicePod::address).distinct())
                        .map(address -> new ServiceNames.Name(key, address)));
    }
}

package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What Services need to know of a pod that has an address.
 *
 * @param address loopback for a host pod, and the node's for one with {@code hostNetwork}
 * @param onMachine whether it is on the machine's network
 * @param stopping whether any of its containers is about to be signalled, or has been
 */
public record ServicePod(
        String uid,
        NamespacedName key,
        Map<String, String> labels,
        Optional<String> hostname,
        Optional<String> subdomain,
        List<Container.Port> ports,
        String address,
        boolean onMachine,
        boolean ready,
        boolean stopping) {

    /** {@code addresses} are those of its sandbox, which has none on the machine's network. */
    public static Optional<ServicePod> of(PodState state, List<String> addresses, String nodeAddress) {
        Pod pod = state.pod();
        boolean stopping = PodPhases.isWindingDown(state)
                || state.containers().values().stream()
                        .anyMatch(it -> it.instance().flatMap(Instance::stop).isPresent());
        return (addresses.isEmpty() ? Stream.of(nodeAddress) : addresses.stream())
                .filter(Cidr::isAddress)
                .findFirst()
                .map(address -> new ServicePod(
                        state.uid(),
                        pod.key(),
                        pod.metadata().labels(),
                        pod.spec().dns().hostname(),
                        pod.spec().dns().subdomain(),
                        pod.spec().allContainers().stream()
                                .filter(it -> !PodPhases.isPlainInit(pod.spec(), it.name()))
                                .flatMap(it -> it.ports().stream())
                                .toList(),
                        address,
                        addresses.isEmpty() || Cidr.isLoopback(address),
                        PodPhases.isReady(state) && !stopping,
                        stopping));
    }

    /** Empty if the Service names a port that this pod lacks. */
    Optional<Integer> targetOf(Service.Port port) {
        return port.targetNumber().isPresent()
                ? Optional.of(port.targetNumber().getAsInt())
                : ports.stream()
                        .filter(it -> it.name().equals(Optional.of(port.targetPort()))
                                && it.protocol().equals(port.protocol()))
                        .map(Container.Port::containerPort)
                        .findFirst();
    }
}

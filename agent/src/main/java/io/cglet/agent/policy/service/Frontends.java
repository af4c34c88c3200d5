package io.cglet.agent.policy.service;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The ways into the Services that can be opened. A rule would take a port from whatever has it, such as the machine's SSH
 * server, so such a port stays closed.
 *
 * @param problems by Service, why some of its clients cannot reach it
 */
public record Frontends(List<Frontend> open, Map<NamespacedName, StatusReason> problems) {
    /**
     * A port of the machine that a process listens on, or that is forwarded to a pod.
     *
     * @param address empty for all
     */
    public record UsedPort(String protocol, Optional<String> address, int number) {}

    /** An older Service keeps its port. */
    public static Frontends of(List<ServiceEndpoints> oldestFirst, List<UsedPort> used, Set<String> machineAddresses) {
        List<Frontend> open = new ArrayList<>();
        List<Frontend> external = new ArrayList<>();
        Map<NamespacedName, String> closed = new TreeMap<>();
        for (ServiceEndpoints service : oldestFirst) {
            for (Frontend frontend : Frontend.allOf(service)) {
                if (frontend.kind() == Frontend.Kind.CLUSTER_IP) {
                    open.add(frontend);
                    continue;
                }
                Optional<String> holder = serviceAt(frontend, external, machineAddresses)
                        .or(() -> processAt(frontend, used, machineAddresses));
                if (holder.isPresent()) {
                    closed.merge(
                            service.service().key(),
                            frontend + " is not opened, since " + holder.get() + " uses it",
                            (one, other) -> one + "; " + other);
                } else {
                    external.add(frontend);
                }
            }
        }
        open.addAll(external);
        Map<NamespacedName, StatusReason> problems = new TreeMap<>();
        // Its rules are written all the same, for whoever routes that address here or adds it later.
        external.stream()
                .filter(it -> it.kind() == Frontend.Kind.LOAD_BALANCER && !isOnMachine(it, machineAddresses))
                .forEach(
                        it -> problems.put(
                                it.owner().service().key(),
                                new StatusReason(
                                        "AddressNotOnMachine",
                                        "spec.loadBalancerIP: " + it.address().orElseThrow()
                                                + " is not an address of this machine, so other machines do not find it; add it with `ip address add`, or remove the field")));
        closed.forEach((key, why) -> problems.put(key, new StatusReason("PortInUse", why)));
        return new Frontends(open, problems);
    }

    private static Optional<String> serviceAt(Frontend frontend, List<Frontend> others, Set<String> machineAddresses) {
        return others.stream()
                .filter(other -> other.number() == frontend.number()
                        && other.protocol().equals(frontend.protocol())
                        && !other.owner().equals(frontend.owner()))
                .filter(other -> other.address().equals(frontend.address())
                        || (isOnMachine(other, machineAddresses)
                                && isOnMachine(frontend, machineAddresses)
                                && frontend.covers(other.address())))
                .findFirst()
                .map(other -> "the Service " + other.owner().service().key());
    }

    private static Optional<String> processAt(Frontend frontend, List<UsedPort> used, Set<String> machineAddresses) {
        boolean taken = isOnMachine(frontend, machineAddresses)
                && !frontend.owner().listensOnMachine(frontend.port(), frontend.number())
                && used.stream()
                        .anyMatch(it -> it.number() == frontend.number()
                                && it.protocol().equals(frontend.port().protocol())
                                && frontend.covers(it.address()));
        return Optional.of("something else on this machine").filter(any -> taken);
    }

    private static boolean isOnMachine(Frontend frontend, Set<String> machineAddresses) {
        return frontend.address().stream().allMatch(machineAddresses::contains);
    }
}

package io.cglet.agent.managers.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.policy.service.Frontend;
import io.cglet.agent.policy.service.ServiceEndpoints;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Forgets the UDP flows that lead where a Service no longer does. Conntrack keeps a flow's first translation for as long as
 * the client keeps sending, so it would never reach a new pod. Blocks.
 */
final class UdpFlows {
    /** The destination as the client wrote it, and the source of the answers. */
    private static final Pattern FLOW =
            Pattern.compile("src=\\S+ dst=([\\d.]+) .*?src=([\\d.]+) dst=\\S+ sport=(\\d+)");

    /** An empty address stands for all of the machine's. */
    private record Destination(Optional<String> address, int port) {}

    private record Flow(String destination, ServiceEndpoints.Endpoint leadsTo) {}

    private Map<Destination, List<ServiceEndpoints.Endpoint>> last = Map.of();
    private boolean checksAll;

    /** Without the rules, flows began that nothing translated. The next {@link #clearStale} looks at every port. */
    void rulesWereLost() {
        checksAll = true;
    }

    /** Call it after the rules have changed. */
    void clearStale(List<Frontend> frontends, Set<String> machineAddresses) throws IOException {
        Map<Destination, List<ServiceEndpoints.Endpoint>> next = new HashMap<>();
        frontends.stream()
                .filter(it -> it.protocol().equals("udp"))
                .forEach(it -> next.put(new Destination(it.address(), it.number()), it.endpoints()));
        for (Destination destination : Stream.concat(last.keySet().stream(), next.keySet().stream())
                .distinct()
                .toList()) {
            if (checksAll || !Objects.equals(last.get(destination), next.get(destination))) {
                clear(destination, next.getOrDefault(destination, List.of()), machineAddresses);
            }
        }
        last = next;
        checksAll = false;
    }

    private static void clear(
            Destination destination, List<ServiceEndpoints.Endpoint> endpoints, Set<String> machineAddresses)
            throws IOException {
        String port = Integer.toString(destination.port());
        List<Flow> stale = FLOW.matcher(
                        NetworkTool.CONNTRACK.run("-L", "-f", "ipv4", "-p", "udp", "--orig-port-dst", port))
                .results()
                .map(it -> new Flow(
                        it.group(1), new ServiceEndpoints.Endpoint(it.group(2), Integer.parseInt(it.group(3)))))
                .distinct()
                .filter(flow -> destination
                        .address()
                        .map(Set::of)
                        .orElse(machineAddresses)
                        .contains(flow.destination()))
                .filter(flow -> endpoints.stream().noneMatch(it -> leadsTo(flow, it, machineAddresses)))
                .toList();
        for (Flow flow : stale) {
            // It exits with 1 if the flow has ended meanwhile.
            NetworkTool.CONNTRACK.attempt(List.of(
                    "-D",
                    "-p",
                    "udp",
                    "--orig-dst",
                    flow.destination(),
                    "--orig-port-dst",
                    port,
                    "--reply-src",
                    flow.leadsTo().address(),
                    "--reply-port-src",
                    Integer.toString(flow.leadsTo().port())));
        }
    }

    /** A host pod is reached at any address of the machine. */
    private static boolean leadsTo(Flow flow, ServiceEndpoints.Endpoint endpoint, Set<String> machineAddresses) {
        return flow.leadsTo().equals(endpoint)
                || (Cidr.isLoopback(endpoint.address())
                        && flow.leadsTo().port() == endpoint.port()
                        && machineAddresses.contains(flow.leadsTo().address()));
    }
}

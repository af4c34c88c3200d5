package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * One way into a port of a Service.
 *
 * @param address empty for all of the machine's
 */
public record Frontend(ServiceEndpoints owner, Service.Port port, Kind kind, Optional<String> address, int number) {
    public enum Kind {
        CLUSTER_IP,
        NODE_PORT,
        LOAD_BALANCER,
        EXTERNAL_IP
    }

    public static List<Frontend> allOf(ServiceEndpoints owner) {
        Service service = owner.service();
        List<Frontend> all = new ArrayList<>();
        for (Service.Port port : service.isHeadless() ? List.<Service.Port>of() : service.ports()) {
            all.add(new Frontend(owner, port, Kind.CLUSTER_IP, owner.allocated().clusterIp(), port.port()));
            owner.allocated()
                    .nodePortOf(port)
                    .ifPresent(number -> all.add(new Frontend(owner, port, Kind.NODE_PORT, Optional.empty(), number)));
            if (service.type() == Service.Type.LOAD_BALANCER) {
                all.add(new Frontend(owner, port, Kind.LOAD_BALANCER, service.loadBalancerIp(), port.port()));
            }
            service.externalIps()
                    .forEach(address ->
                            all.add(new Frontend(owner, port, Kind.EXTERNAL_IP, Optional.of(address), port.port())));
        }
        return all;
    }

    public List<ServiceEndpoints.Endpoint> endpoints() {
        return owner.endpoints(port);
    }

    /** As nft and conntrack write it. */
    public String protocol() {
        return port.protocol().toLowerCase(Locale.ROOT);
    }

    /** Whether it would take what is sent to this address, which is the machine's or is empty for all of those. */
    boolean covers(Optional<String> other) {
        return other.isEmpty()
                || address.map(other.get()::equals).orElse(kind == Kind.NODE_PORT || !Cidr.isLoopback(other.get()));
    }

    @Override
    public String toString() {
        return "port " + number + "/" + port.protocol()
                + address.map(it -> " of " + it).orElse("");
    }
}

package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.model.api.Service;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What Services use of their namespace's ResourceQuotas. */
public final class ServiceUsage {
    private ServiceUsage() {}

    /** Under each name that a Service is charged to. Every scope is about other kinds. */
    public static Map<String, Quantity> of(ResourceQuota quota, Collection<Service> services) {
        Map<String, Quantity> used = new HashMap<>();
        services.stream()
                .filter(it -> quota.scopes().isEmpty()
                        && it.key().namespace().equals(quota.key().namespace()))
                .forEach(it -> charge(it)
                        .forEach((name, count) -> used.merge(name, Quantity.ofMillis(count * 1000), Quantity::plus)));
        return used;
    }

    /** Why a Service would pass a quota. Only what an edit raises is checked. */
    static Optional<String> excess(Service service, Map<NamespacedName, AllocatedService> held, ResourceQuota quota) {
        Map<NamespacedName, Service> services = new HashMap<>();
        held.forEach((key, it) -> services.put(key, it.service()));
        Map<String, Quantity> before = of(quota, services.values());
        services.put(service.key(), service);
        Map<String, Quantity> after = of(quota, services.values());
        for (Map.Entry<String, Quantity> hard : quota.hard().entrySet()) {
            String name = hard.getKey();
            Quantity used = before.getOrDefault(name, Quantity.ZERO);
            Quantity wanted = after.getOrDefault(name, Quantity.ZERO);
            if (wanted.compareTo(used) > 0 && wanted.compareTo(hard.getValue()) > 0) {
                return Optional.of(
                        "exceeded quota: " + quota.key().name() + ", requested: " + name + "=" + wanted.minus(used)
                                + ", used: " + name + "=" + used + ", limited: " + name + "=" + hard.getValue());
            }
        }
        return Optional.empty();
    }

    private static Map<String, Long> charge(Service service) {
        return Map.of(
                "services",
                1L,
                "count/services",
                1L,
                "services.loadbalancers",
                service.type() == Service.Type.LOAD_BALANCER ? 1L : 0L,
                "services.nodeports",
                service.ports().stream().filter(service::needsNodePort).count());
    }
}

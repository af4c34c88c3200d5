package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A pod's requests and limits as a whole, overhead included (k8s.io/component-helpers, resource/helpers.go). */
public final class PodTotals {
    /** Of several shortages, one of these is named. */
    private static final List<String> FIRST = List.of(ResourceRequirements.CPU, ResourceRequirements.MEMORY);

    private PodTotals() {}

    /** Those above zero: cpu in millicores, and others in units. */
    public static Map<String, Long> byName(Map<String, Quantity> requests) {
        Map<String, Long> totals = new TreeMap<>(
                Comparator.comparing((String name) -> !FIRST.contains(name)).thenComparing(Comparator.naturalOrder()));
        requests.forEach((name, amount) -> {
            if (amount.signum() > 0) {
                totals.put(
                        ResourceRequirements.hugePageBytes(name)
                                .map(ResourceRequirements::hugePages)
                                .orElse(name),
                        name.equals(ResourceRequirements.CPU) ? amount.millis() : amount.value());
            }
        });
        return Collections.unmodifiableMap(totals);
    }

    static Amounts limits(PodSpec spec) {
        return Amounts.of(limitsByName(spec));
    }

    /** A resource has a limit only if the pod states one, or every container is limited. */
    public static Map<String, Quantity> limitsByName(PodSpec spec) {
        Map<String, Quantity> totals = new HashMap<>(spec.containerLimits());
        totals.keySet().removeIf(name -> !everyContainerIsLimited(spec, name));
        totals.putAll(spec.resources().limits());
        totals.replaceAll((name, limit) ->
                limit.signum() == 0 ? limit : limit.plus(spec.overhead().getOrDefault(name, Quantity.ZERO)));
        return totals;
    }

    /** The kubelet judges an init container together with the sidecars before it, so one limited sidecar covers the rest. */
    private static boolean everyContainerIsLimited(PodSpec spec, String resource) {
        boolean covered = false;
        for (Container init : spec.initContainers()) {
            boolean limited = init.resources().limit(resource).signum() > 0;
            if (!limited && !covered) {
                return false;
            }
            covered |= limited && init.isSidecar();
        }
        return spec.containers().stream()
                .allMatch(app -> app.resources().limit(resource).signum() > 0);
    }
}

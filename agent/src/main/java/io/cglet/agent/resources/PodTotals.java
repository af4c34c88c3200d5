package io.cglet.agent.resources;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.PodSpec;
import io.cglet.agent.api.Quantity;
import java.util.HashMap;
import java.util.Map;

/** A pod's requests and limits as a whole, overhead included (k8s.io/component-helpers, resource/helpers.go). */
final class PodTotals {
    private PodTotals() {}

    static Amounts requests(PodSpec spec) {
        Map<String, Quantity> totals = new HashMap<>(spec.containerRequests());
        totals.putAll(spec.resources().requests());
        spec.overhead().forEach((name, overhead) -> totals.merge(name, overhead, Quantity::plus));
        return Amounts.of(totals);
    }

    /** A resource has a limit only if the pod states one, or every container is limited. */
    static Amounts limits(PodSpec spec) {
        Map<String, Quantity> totals = new HashMap<>(spec.containerLimits());
        totals.keySet().removeIf(name -> !everyContainerIsLimited(spec, name));
        totals.putAll(spec.resources().limits());
        totals.replaceAll((name, limit) ->
                limit.signum() == 0 ? limit : limit.plus(spec.overhead().getOrDefault(name, Quantity.ZERO)));
        return Amounts.of(totals);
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

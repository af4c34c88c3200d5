package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Setting;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The adjustments of a policy's target, as layers on the policy's values. */
public record TargetLayers(List<Adjustment> adjustments) {
    /** The policy with the sizes that {@code cglet/autosize} has chosen, for the resources that it names. */
    public ResourcePolicy resized(ResourcePolicy policy) {
        Map<String, Quantity> requests = new TreeMap<>(policy.resources().requests());
        Map<String, Quantity> limits = new TreeMap<>(policy.resources().limits());
        for (Adjustment each : adjustments) {
            if (each instanceof Adjustment.Resize sizes) {
                for (String resource : policy.adjustments().autosize().keySet()) {
                    requests.put(
                            resource,
                            Quantity.parse(
                                    Amounts.format(resource, sizes.requests().of(resource))));
                    limits.computeIfPresent(
                            resource,
                            (name, own) -> Quantity.parse(
                                    Amounts.format(name, sizes.limits().of(name))));
                }
            }
        }
        return new ResourcePolicy(
                policy.key(),
                policy.labels(),
                policy.annotations(),
                policy.target(),
                new ResourceRequirements(requests, limits));
    }

    /** With all but the throttles. These change only limits that the plan has. */
    public PlannedCgroup raised(PlannedCgroup planned, ResourcePolicy resized) {
        PlannedCgroup cgroup = planned;
        for (Adjustment each : adjustments) {
            if (!(each instanceof Adjustment.Throttle)) {
                cgroup = each.applyTo(cgroup, Amounts.of(resized.resources().limits()));
            }
        }
        Map<Setting, String> reasons = new TreeMap<>(cgroup.reasons());
        reasons.keySet().retainAll(planned.reasons().keySet());
        return new PlannedCgroup(cgroup.settings(), reasons);
    }

    /**
     * With the throttles, which only ever lower a value.
     *
     * @param owners what the cgroup would hold without cglet
     * @param kubelets the settings that no throttle may touch
     */
    public PlannedCgroup throttled(PlannedCgroup raised, CgroupSettings owners, Set<Setting> kubelets) {
        PlannedCgroup whole =
                new PlannedCgroup(owners.taking(raised.reasons().keySet(), raised.settings()), raised.reasons());
        PlannedCgroup cgroup = whole;
        for (Adjustment each : adjustments) {
            if (each instanceof Adjustment.Throttle) {
                cgroup = each.applyTo(cgroup, Amounts.NONE);
            }
        }
        Map<Setting, String> reasons = new TreeMap<>(cgroup.reasons());
        reasons.keySet().removeAll(kubelets);
        raised.reasons().forEach(reasons::putIfAbsent);
        CgroupSettings values = cgroup.settings()
                .withMemoryHigh(
                        cgroup.settings().memoryHigh().min(whole.settings().memoryHigh()));
        return new PlannedCgroup(values.taking(kubelets, whole.settings()), reasons);
    }

    public boolean hasThrottles() {
        return adjustments.stream().anyMatch(Adjustment.Throttle.class::isInstance);
    }
}

package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import java.util.List;

/** A pod's quality of service, which decides its place in the cgroup tree. */
public enum QosClass {
    GUARANTEED,
    BURSTABLE,
    BEST_EFFORT;

    /** Only cpu and memory count, and zero counts as none. A pod that has resources of its own is judged on those alone. */
    public static QosClass of(Pod pod) {
        ResourceRequirements own = pod.spec().resources();
        List<ResourceRequirements> all = own.requests().isEmpty()
                        && own.limits().isEmpty()
                ? pod.spec().allContainers().stream().map(Container::resources).toList()
                : List.of(own);
        boolean any = false;
        boolean guaranteed = true;
        for (ResourceRequirements resources : all) {
            for (String name : List.of(ResourceRequirements.CPU, ResourceRequirements.MEMORY)) {
                Quantity request = resources.request(name);
                Quantity limit = resources.limit(name);
                any |= request.signum() > 0 || limit.signum() > 0;
                guaranteed &= limit.signum() > 0 && request.equals(limit);
            }
        }
        if (!any) {
            return BEST_EFFORT;
        }
        return guaranteed ? GUARANTEED : BURSTABLE;
    }

    /** The name in a pod's status. */
    @Override
    public String toString() {
        return ApiNames.of(this);
    }
}

package io.cglet.agent.resources;

import java.util.List;
import java.util.Optional;

/**
 * The numbers for one pod. They do not depend on its name, so replicas can share them.
 *
 * @param requests the pod's total, with overhead
 * @param limits those of the pod's cgroup
 * @param containers app containers first, then init containers and sidecars
 * @param refusals what cannot be enforced; a pod with any must not start
 */
public record PodPlan(
        QosClass qosClass,
        Amounts requests,
        Amounts limits,
        PlannedCgroup cgroup,
        List<ContainerPlan> containers,
        List<Refusal> refusals) {
    /** A field that cannot be enforced, and why. */
    public record Refusal(String field, String cause) {
        @Override
        public String toString() {
            return field + ": " + cause;
        }
    }

    public Optional<ContainerPlan> container(String name) {
        return containers.stream()
                .filter(container -> container.name().equals(name))
                .findFirst();
    }
}

package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.cgroupfs.IdSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The numbers for one pod. They do not depend on its name, so replicas can share them.
 *
 * @param requested the pod's totals above zero, with overhead, by resource: cpu in millicores, and others in units
 * @param limits those of the pod's cgroup
 * @param containers app containers first, then init containers and sidecars, then ephemeral containers
 * @param refusals what cannot be enforced; a pod with any must not start
 */
public record PodPlan(
        QosClass qosClass,
        Map<String, Long> requested,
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

    public Amounts requests() {
        return new Amounts(
                requested.getOrDefault(ResourceRequirements.CPU, 0L),
                requested.getOrDefault(ResourceRequirements.MEMORY, 0L));
    }

    PodPlan withCgroup(UnaryOperator<PlannedCgroup> change) {
        return new PodPlan(qosClass, requested, limits, change.apply(cgroup), containers, refusals);
    }

    PodPlan withContainer(String name, UnaryOperator<PlannedCgroup> change) {
        return new PodPlan(
                qosClass,
                requested,
                limits,
                cgroup,
                containers.stream()
                        .map(it -> it.name().equals(name) ? it.with(change.apply(it.cgroup())) : it)
                        .toList(),
                refusals);
    }

    public boolean limitsIo() {
        return Stream.concat(Stream.of(cgroup), containers.stream().map(ContainerPlan::cgroup))
                .anyMatch(it -> !it.settings().ioLimits().isEmpty());
    }

    /**
     * The plan once CPUs and memory have been given out. A container with CPUs of its own needs no quota, and its pod may have none.
     *
     * @param shared for the containers without a pin; empty to leave them all CPUs
     */
    public PodPlan placed(Assignment assignment, IdSet shared) {
        if (assignment.equals(Assignment.NONE) && shared.isEmpty()) {
            return this;
        }
        PlannedCgroup own =
                assignment.pins().isEmpty() ? cgroup : cgroup.withoutQuota("a container has exclusive CPUs");
        List<ContainerPlan> placed = containers.stream()
                .map(it -> it.placed(
                        Optional.ofNullable(assignment.pins().get(it.name())),
                        assignment.memoryNodesOf(it.name()),
                        shared))
                .toList();
        return new PodPlan(qosClass, requested, limits, own, placed, refusals);
    }
}

package io.cglet.agent.policy.resources;

/** The cgroups above the pods. Guaranteed pods sit directly below the root. */
public record TierPlan(PlannedCgroup root, PlannedCgroup burstable, PlannedCgroup bestEffort) {
    /**
     * What the active pods of one class ask for together.
     *
     * @param memoryLowBytes a pod's protection counts only as far as the cgroups above it have as much
     */
    public record Demand(Amounts requests, long memoryLowBytes) {
        static final Demand NONE = new Demand(Amounts.NONE, 0);

        public static Demand of(PodPlan pod) {
            return new Demand(
                    pod.requests(), pod.cgroup().settings().memoryLow().value());
        }

        Demand plus(Demand other) {
            return new Demand(requests.plus(other.requests), Amounts.sum(memoryLowBytes, other.memoryLowBytes));
        }
    }
}

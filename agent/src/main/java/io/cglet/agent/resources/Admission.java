package io.cglet.agent.resources;

import io.cglet.agent.config.NodeConfig;
import java.util.Optional;
import java.util.OptionalLong;

/** Whether a pod fits on a node beside others, by {@code maxPods} and by cpu and memory requests. */
public final class Admission {
    /**
     * Why a pod does not fit.
     *
     * @param reason the kubelet's: OutOfpods, OutOfcpu or OutOfmemory
     * @param message the arithmetic
     * @param neverFits whether it would not fit on the empty node either
     */
    public record Rejection(String reason, String message, boolean neverFits) {}

    private final NodeResources allocatable;
    private final int maxPods;
    private Amounts used = Amounts.NONE;
    private int pods;

    /** An empty node of this capacity. */
    public Admission(NodeConfig config, NodeResources capacity) {
        this.allocatable = capacity.allocatable(config);
        this.maxPods = config.maxPods();
    }

    /** Takes the pod in if it fits, and otherwise says why not. */
    public Optional<Rejection> admit(PodPlan candidate) {
        Amounts asked = candidate.requests();
        Optional<Rejection> rejection = shortage(asked, Amounts.NONE, true)
                .or(() -> pods < maxPods
                        ? Optional.empty()
                        : Optional.of(new Rejection(
                                "OutOfpods", "the node already has its " + maxPods + " pods (maxPods)", false)))
                .or(() -> shortage(asked, used, false));
        if (rejection.isEmpty()) {
            count(candidate);
        }
        return rejection;
    }

    /** Takes in a pod that already runs, whether or not it fits. */
    public void count(PodPlan pod) {
        used = used.plus(pod.requests());
        pods++;
    }

    private Optional<Rejection> shortage(Amounts asked, Amounts taken, boolean neverFits) {
        if (exceeds(asked.cpuMillis(), taken.cpuMillis(), allocatable.cpuMillis())) {
            return Optional.of(rejection(
                    "cpu",
                    Amounts.cpu(asked.cpuMillis()),
                    Amounts.cpu(taken.cpuMillis()),
                    Amounts.cpu(allocatable.cpuMillis().orElse(0)),
                    neverFits));
        }
        if (exceeds(asked.memoryBytes(), taken.memoryBytes(), allocatable.memoryBytes())) {
            return Optional.of(rejection(
                    "memory",
                    Amounts.memory(asked.memoryBytes()),
                    Amounts.memory(taken.memoryBytes()),
                    Amounts.memory(allocatable.memoryBytes().orElse(0)),
                    neverFits));
        }
        return Optional.empty();
    }

    private static boolean exceeds(long asked, long taken, OptionalLong available) {
        return asked > 0 && available.isPresent() && asked > available.getAsLong() - taken;
    }

    private static Rejection rejection(
            String resource, String asked, String taken, String available, boolean neverFits) {
        return new Rejection(
                "OutOf" + resource,
                "it requests " + asked + " of " + resource + ", but "
                        + (neverFits
                                ? "only " + available + " is allocatable"
                                : "other pods hold " + taken + " of the allocatable " + available),
                neverFits);
    }
}

package io.cglet.agent.policy.workload;

import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * One pod of a workload that keeps replicas.
 *
 * @param updated whether it is of the latest revision
 * @param untilAvailable empty unless it is ready; then what is left of {@code minReadySeconds}
 */
public record Replica(PodState pod, long ordinal, boolean updated, Optional<Duration> untilAvailable) {
    /** By ordinal. */
    public static List<Replica> all(PodTemplate template, List<PodState> pods, Moment now) {
        Duration minReady = template.workload().replicaSpec().minReady();
        return pods.stream()
                .map(pod -> {
                    String suffix = pod.key()
                            .name()
                            .substring(template.workload().key().name().length());
                    Moment readySince = Optional.ofNullable(pod.conditions().get("Ready"))
                            .filter(PodState.Transition::status)
                            .map(PodState.Transition::at)
                            .orElse(now);
                    Duration left = minReady.isZero() ? minReady : minReady.minus(now.since(readySince));
                    return new Replica(
                            pod,
                            suffix.isEmpty() ? 0 : Long.parseLong(suffix.substring(1)),
                            template.hasMade(pod),
                            Optional.of(left.isNegative() ? Duration.ZERO : left)
                                    .filter(any -> PodPhases.isReady(pod)));
                })
                .sorted(Comparator.comparingLong(Replica::ordinal))
                .toList();
    }

    public boolean isReady() {
        return untilAvailable.isPresent();
    }

    public boolean isAvailable() {
        return untilAvailable.filter(Duration::isZero).isPresent();
    }

    /** Whether it is not on its way out. */
    public boolean isLive() {
        return !pod.isRemoved();
    }
}

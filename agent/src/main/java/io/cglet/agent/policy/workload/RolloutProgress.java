package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ReplicaSpec;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;

/** Follows a rollout to its end, or to its progress deadline. */
final class RolloutProgress {
    private RolloutProgress() {}

    static RolloutState next(
            PodTemplate latest, WorkloadState state, List<Replica> all, int leastAvailable, WorkloadPlan.Draft plan) {
        Moment now = plan.seen.at();
        ReplicaSpec spec = latest.workload().replicaSpec();
        Optional<RolloutState> before = state.progress().rollout();
        boolean enough = all.stream().filter(Replica::isAvailable).count() >= leastAvailable;
        PodState.Transition available = before.map(RolloutState::available)
                .filter(it -> it.status() == enough)
                .orElse(new PodState.Transition(enough, now));
        Optional<Pod> settled = before.flatMap(RolloutState::settled);

        Optional<RolloutState.Rollout> last = before.flatMap(RolloutState::underWay);
        Optional<Pod> template = Optional.of(latest.workload().template());
        boolean allUpdated = all.stream().allMatch(Replica::updated);
        if (spec.paused() || state.stopped()) {
            return new RolloutState(
                    settled.or(() -> template.filter(any -> allUpdated && !all.isEmpty())),
                    Optional.empty(),
                    available);
        }
        boolean complete =
                allUpdated && all.size() == spec.replicas() && all.stream().allMatch(Replica::isAvailable);
        boolean wasSettled = settled.filter(it -> latest.asOf(it).revision().equals(latest.revision()))
                .isPresent();
        if (complete || (allUpdated && wasSettled && last.isEmpty())) {
            if (last.isPresent() && !wasSettled) {
                plan.normal("RolloutComplete", "All replicas are of revision " + latest.revision() + ", and available");
            }
            return new RolloutState(template, Optional.empty(), available);
        }
        int steps = all.stream()
                .filter(Replica::isLive)
                .mapToInt(it -> !it.updated() ? -2 : it.isReady() ? 2 : 1)
                .sum();
        RolloutState.Rollout rollout = last.filter(it -> it.revision().equals(latest.revision()) && it.steps() >= steps)
                .orElse(new RolloutState.Rollout(latest.revision(), steps, now, false));
        if (!rollout.timedOut()
                && spec.progressDeadline().isPresent()
                && plan.isDue(rollout.progressedAt()
                        .wall()
                        .plus(spec.progressDeadline().get()))) {
            plan.warning(
                    "ProgressDeadlineExceeded",
                    "The rollout of revision " + latest.revision() + " has made no progress for "
                            + GoDuration.format(spec.progressDeadline().get()));
            rollout = new RolloutState.Rollout(rollout.revision(), rollout.steps(), rollout.progressedAt(), true);
        }
        return new RolloutState(settled.or(() -> template.filter(any -> allUpdated)), Optional.of(rollout), available);
    }
}

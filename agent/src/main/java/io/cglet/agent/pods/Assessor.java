package io.cglet.agent.pods;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.Wish;
import io.cglet.agent.policy.resources.PodPlan;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Works out what a version of a pod would take, and notes why its source does not get its wish. */
record Assessor(Surroundings world, PodTable table) {
    /** A version of a pod, with its numbers and what about it cannot be enforced. */
    record Assessment(Pod pod, PodPlan plan, Optional<String> refusal) {}

    Assessment of(Pod pod) {
        PodPlan plan = table.policy.planner().planPod(pod);
        return new Assessment(
                pod,
                plan,
                Stream.concat(refusals(pod).stream(), plan.refusals().stream().map(PodPlan.Refusal::toString))
                        .reduce((a, b) -> a + "; " + b));
    }

    private List<String> refusals(Pod pod) {
        boolean wantsHost = world.runtimes().allHostPods() || pod.spec().asksForHostRuntime();
        if (wantsHost
                && pod.clusterUid().isPresent()
                && !table.policy.config().cluster().allowsHostPods()) {
            return List.of(
                    "spec.runtimeClassName: a host pod is root on the node, so a cluster gets one only with cglet.allowHostPods: true");
        }
        return world.runtimes().of(pod).support(pod).refusals();
    }

    Assessment ofWish(PodEntry entry) {
        Assessment assessment =
                entry.assessment.orElseGet(() -> of(entry.state.wish().desired().pod()));
        entry.assessment = Optional.of(assessment);
        return assessment;
    }

    /** A message whose figures merely move is no news. */
    void block(PodEntry entry, Optional<Obstacle> obstacle, String eventReason) {
        Wish wish = entry.state.wish();
        if (obstacle.equals(wish.obstacle())) {
            return;
        }
        boolean sameCause =
                obstacle.map(Obstacle::reason).equals(wish.obstacle().map(Obstacle::reason));
        if (obstacle.isPresent() && (!sameCause || ofWish(entry).refusal().isPresent())) {
            world.events().warning(entry.subject(), eventReason, obstacle.get().message());
        }
        entry.state = entry.state.withWish(wish.blockedBy(obstacle));
        table.wake(entry);
    }
}

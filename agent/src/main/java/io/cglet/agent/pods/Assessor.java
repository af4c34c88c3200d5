package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.resources.PodPlan;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Works out what a version of a pod would take, and notes why its source does not get its wish. */
record Assessor(Dependencies deps, PodStore store) {
    /** A version of a pod, with its numbers and what about it cannot be enforced. */
    record Assessment(Pod pod, PodPlan plan, Optional<String> refusal) {}

    Assessment of(Pod pod) {
        PodPlan plan = store.policy().planner().planPod(pod);
        return new Assessment(
                pod,
                plan,
                Stream.concat(refusals(pod).stream(), plan.refusals().stream().map(PodPlan.Refusal::toString))
                        .reduce((a, b) -> a + "; " + b));
    }

    private List<String> refusals(Pod pod) {
        boolean wantsHost = deps.runtimes().allHostPods() || pod.spec().asksForHostRuntime();
        if (wantsHost
                && pod.clusterUid().isPresent()
                && !store.policy().config().cluster().allowsHostPods()) {
            return List.of(
                    "spec.runtimeClassName: a host pod is root on the node, so a cluster gets one only with cglet.allowHostPods: true");
        }
        return deps.runtimes().of(pod).support(pod).refusals();
    }

    Assessment ofDesired(PodEntry entry) {
        Assessment assessment = entry.assessment.orElseGet(
                () -> of(entry.state().desired().latest().pod()));
        entry.assessment = Optional.of(assessment);
        return assessment;
    }

    /** A message whose figures merely move is no news. */
    void block(PodEntry entry, Optional<StatusReason> statusReason, String eventReason) {
        DesiredSpec desired = entry.state().desired();
        if (statusReason.equals(desired.statusReason())) {
            return;
        }
        boolean sameCause = statusReason
                .map(StatusReason::reason)
                .equals(desired.statusReason().map(StatusReason::reason));
        if (statusReason.isPresent()
                && (!sameCause || ofDesired(entry).refusal().isPresent())) {
            deps.events()
                    .warning(entry.subject(), eventReason, statusReason.get().message());
        }
        store.update(entry, state -> state.withDesired(desired.blockedBy(statusReason)));
    }
}

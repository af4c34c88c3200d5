package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.Optional;

/** A Pod is its own template, and follows an edit in place. */
final class BarePods {
    private BarePods() {}

    static WorkloadState.Progress sync(Workload workload, WorkloadState state, WorkloadPlan.Draft plan) {
        Pod wanted = workload.template();
        Optional<PodState> held = plan.seen.pods().stream()
                .filter(pod -> !pod.isRemoved())
                .filter(pod -> isKeptReplica(pod, wanted) || (needsNewImage(pod, wanted) && !plan.mayReplace(pod)))
                .findFirst();
        if (!state.stopped()) {
            held.ifPresentOrElse(plan::keep, () -> plan.want(new DesiredPod(wanted, workload.origin())));
        }
        return WorkloadState.Progress.NONE;
    }

    /** A source that has lost its record names each pod by itself. Such a pod must stay its controller's. */
    private static boolean isKeptReplica(PodState pod, Pod wanted) {
        return pod.desired().latest().owner().isPresent()
                && pod.desired().given().pod().equals(wanted);
    }

    private static boolean needsNewImage(PodState pod, Pod wanted) {
        return !pod.pod()
                .spec()
                .images()
                .toList()
                .containsAll(wanted.spec().images().toList());
    }
}

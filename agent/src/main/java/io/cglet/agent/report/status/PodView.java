package io.cglet.agent.report.status;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A pod at one moment, safe to read on any thread.
 *
 * @param startProblems why containers could not be started
 * @param trouble why its cgroups do not hold their planned values
 * @param pids each running container's main process, if the view was measured
 * @param addresses its own, if it has any yet
 * @param endIsDelayed whether it holds something that has to be given back before its cluster hears of its end
 */
public record PodView(
        PodState state,
        PodPlan plan,
        String cgroup,
        BackOffTiming timing,
        Map<String, StatusReason> startProblems,
        Optional<StatusReason> trouble,
        Map<String, Integer> pids,
        Optional<Consumption> consumption,
        boolean fromImages,
        boolean hasSandbox,
        List<String> addresses,
        List<HeldDevice> devices,
        boolean endIsDelayed,
        Moment at) {

    /** When the back-off of a container ends, if it is in one. */
    public Optional<Moment> backOffUntil(String container) {
        return PodPhases.backOffUntil(state, container, timing).filter(at::isBefore);
    }

    /** When the back-off of a pod that was evicted ends, if it is in one. */
    public Optional<Moment> returnsAt() {
        return state.termination()
                .filter(any -> state.comesBack())
                .map(termination -> Restarts.returnsAt(state, timing))
                .filter(at::isBefore);
    }
}

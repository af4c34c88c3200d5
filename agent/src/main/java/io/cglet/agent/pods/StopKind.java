package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;

/** How long a pod that has stopped will stay so, which decides what of it is kept. */
public enum StopKind {
    /** The pod is over, and nothing is kept. */
    FINAL,
    /** It is to run again later. Its files on disk are kept, and its memory is given back. */
    UNTIL_LATER,
    /** It starts again at once in a new sandbox, so emptyDirs in memory are kept too. */
    RESTART;

    /** A pod that is evicted for the disk loses its files later, together with its logs. */
    static StopKind of(PodState pod) {
        if (pod.isTerminating(Termination.Cause.RECREATED)) {
            return RESTART;
        }
        return pod.comesBack() || pod.isTerminating(Termination.Cause.SHUTDOWN) ? UNTIL_LATER : FINAL;
    }
}

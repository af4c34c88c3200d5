package io.cglet.agent.policy.lifecycle;

/** One thing to do to a pod or, where {@code container} is not empty, to one of its containers. */
public record Step(Kind kind, String container) {
    public enum Kind {
        START,
        RUN_POST_START,
        PROBE_STARTUP,
        PROBE_LIVENESS,
        PROBE_READINESS,
        BEGIN_STOP,
        RUN_PRE_STOP,
        SIGNAL,
        KILL,
        /** Kill what an ended run left behind, and remove its cgroup. */
        CLEAR,
        /** Forget a container that an edit removed. */
        DROP,
        MARK_INITIALIZED,
        FAIL_BY_DEADLINE,
        STOP_SANDBOX,
        REMOVE_POD_CGROUP,
        FORGET_POD,
        /** Let a pod that an edit stopped start again. */
        RECREATE
    }
}

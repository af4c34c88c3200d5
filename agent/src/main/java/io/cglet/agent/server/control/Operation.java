package io.cglet.agent.server.control;

/** What a client may ask of the agent. */
public enum Operation {
    PODS,
    NODE,
    QUOTAS,
    WORKLOADS,
    CLAIMS,
    SERVICES,
    POLICIES,
    EVENTS,
    LOGS,
    EXEC,
    DEBUG,
    APPLY,
    DIFF,
    DELETE,
    RESTART,
    PAUSE,
    STOP,
    START,
    ROLLOUT_RESTART,
    /** Run a command that only prints, whose arguments follow on the input lane. */
    COMMAND,
    /** Write the events and history that are still in memory, for a client that is about to read them. */
    FLUSH
}

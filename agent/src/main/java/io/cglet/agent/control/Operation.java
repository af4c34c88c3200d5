package io.cglet.agent.control;

/** What a client may ask of the agent. */
public enum Operation {
    PODS,
    NODE,
    EVENTS,
    LOGS,
    EXEC,
    APPLY,
    DELETE,
    RESTART,
    PAUSE
}

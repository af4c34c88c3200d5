package io.cglet.agent.base;

/** Takes warnings about the agent's own files, which become StateWarning events. */
@FunctionalInterface
public interface StateWarnings {
    void warn(String message);
}

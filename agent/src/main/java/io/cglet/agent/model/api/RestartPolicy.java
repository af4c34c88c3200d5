package io.cglet.agent.model.api;

/** When a container that has exited runs again. */
public enum RestartPolicy {
    ALWAYS,
    ON_FAILURE,
    NEVER;

    static RestartPolicy of(String name) {
        return ApiNames.find(values(), name)
                .orElseThrow(() -> new IllegalArgumentException("unknown restartPolicy " + name));
    }

    /** The name that a manifest uses. */
    @Override
    public String toString() {
        return ApiNames.of(this);
    }
}

package io.cglet.agent.model.api;

/** When a container that has exited runs again. */
public enum RestartPolicy {
    ALWAYS("Always"),
    ON_FAILURE("OnFailure"),
    NEVER("Never");

    private final String apiName;

    RestartPolicy(String apiName) {
        this.apiName = apiName;
    }

    static RestartPolicy of(String apiName) {
        for (RestartPolicy policy : values()) {
            if (policy.apiName.equals(apiName)) {
                return policy;
            }
        }
        throw new IllegalArgumentException("unknown restartPolicy " + apiName);
    }

    /** The name that a manifest uses. */
    @Override
    public String toString() {
        return apiName;
    }
}

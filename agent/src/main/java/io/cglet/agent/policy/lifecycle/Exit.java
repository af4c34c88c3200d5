package io.cglet.agent.policy.lifecycle;

import io.cglet.cgroupfs.time.Moment;

/**
 * How one run of a container ended.
 *
 * @param unhealthy whether it was stopped for a failed probe or hook, which is a failure whatever the code
 */
public record Exit(
        int attempt, int code, String reason, String message, Moment startedAt, Moment finishedAt, boolean unhealthy) {
    public static final String OOM_KILLED = "OOMKilled";

    /** What a shell shows for SIGKILL. */
    public static final int KILLED_CODE = 137;

    /** containerd's code for a process that could not be started. */
    public static final int START_ERROR_CODE = 128;

    public boolean failed() {
        return code != 0 || unhealthy;
    }
}

package io.cglet.agent.report.history;

import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;

/**
 * A pod that is gone, as it last was. A spec names Secrets and never holds their values.
 *
 * @param message why it went, for people
 * @param cgroup where its cgroup was
 */
public record Departure(Moment at, Reason reason, String message, String cgroup, PodState pod) {
    public enum Reason {
        /** No source names it any more. */
        DELETED,
        /** An edit that could not be made in place put a new pod under its name. */
        REPLACED,
        /** Its agent ended and took its pods along. */
        STOPPED
    }
}

package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Pod;

/** Where a pod comes from, and what follows from that. A pod's own document tells, so its stored state does too. */
public enum SourceKind {
    /** Files and {@code cglet apply}. The node does for these what a control plane would. */
    LOCAL(false, true),
    API_SERVER(true, false);

    private final boolean scheduled;
    private final boolean runsPodsAgain;

    SourceKind(boolean scheduled, boolean runsPodsAgain) {
        this.scheduled = scheduled;
        this.runsPodsAgain = runsPodsAgain;
    }

    /** Only an API server assigns UIDs. For other pods the node does. */
    public static SourceKind of(Pod pod) {
        return pod.clusterUid().isPresent() ? API_SERVER : LOCAL;
    }

    /** Whether defaults, quotas and placement were settled before the pod came. Then a pod that does not fit is rejected, so that another can go elsewhere. Otherwise it waits. */
    public boolean isScheduled() {
        return scheduled;
    }

    /** Whether a pod runs again after it has ended or been evicted. If not, a controller makes a new one. */
    public boolean runsPodsAgain() {
        return runsPodsAgain;
    }
}

package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import java.util.Optional;

/** The answer of {@link Admission}. */
public sealed interface Decision {
    /** The checks, in the order in which they are made. Of TOPOLOGY and FIT, a refusal that is permanent comes first. */
    enum Check {
        /** The runtime or the kernel cannot honour a field. */
        SUPPORT,
        /** A rule of the namespace or the node: see {@link AdmitHandlers}. */
        RULES,
        QUOTA,
        /** The pods or labels of the node do not suit its affinity to other pods, or its spread constraints. */
        TOPOLOGY,
        /** The node has too little left of a resource, a host port or exclusive CPUs. */
        FIT,
        /** A device plugin is away, or too few of its devices are healthy. Even a cluster's pod waits for those. */
        DEVICES
    }

    /** With the assignment that the pod is to get. */
    record Admitted(PodInfo pod) implements Decision {}

    /**
     * The first check that failed.
     *
     * @param why the kubelet's reason, and a message that does not say what becomes of the pod
     * @param permanent whether it would fail on an empty node too
     */
    record Refused(Check check, StatusReason why, boolean permanent) implements Decision {}

    default Optional<Refused> refusal() {
        return this instanceof Refused refused ? Optional.of(refused) : Optional.empty();
    }
}

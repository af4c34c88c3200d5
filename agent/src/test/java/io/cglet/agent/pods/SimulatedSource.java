package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Where a history's pods come from. It outlives agents, and knows by itself what the node should end up running. */
interface SimulatedSource {
    /** Adds, changes or removes a pod, as a user of this source would. */
    void want(String name, Optional<DesiredPod> pod) throws IOException;

    /** Makes a new agent's source, and returns its first snapshot. Later ones go to {@link TestNode#publish}. */
    SourceSnapshot start() throws IOException;

    /** The pods that the node must have once it has converged. */
    Map<NamespacedName, Pod> expected();

    /** The pods that have ended for good, which the node may or may not still know. */
    default Set<NamespacedName> finished() {
        return Set.of();
    }

    /** When the source's own threads next have work. */
    default Optional<Moment> nextDue() {
        return Optional.empty();
    }

    /** Does the work that {@link #nextDue} told of. */
    default void runNext() {}

    /** May do something that only this kind of source suffers. */
    default void disturb() throws IOException {}

    /** Ends the faults that would keep the node from converging. */
    default void heal() throws IOException {}

    /** Checks what must hold of this source on a converged node, which is drained next. */
    default void finish() {}

    /** A source whose ResourceQuotas the node enforces. */
    interface Local extends SimulatedSource {
        String QUOTA = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 2}}}";

        void setQuota(boolean inForce) throws IOException;
    }
}

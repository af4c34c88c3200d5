package io.cglet.agent.report.history;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Subject;
import java.util.Optional;

/** A container as it was set up while some samples were taken. It is stored as it stands. */
public record Series(
        NamespacedName pod,
        String container,
        boolean init,
        Amounts requests,
        Amounts limits,
        Optional<Workload.Owner> owner,
        Optional<HeapSetting> heap) {

    /** A container by name, across its runs and the pods that have had that name. */
    public record Id(NamespacedName pod, String container) implements Comparable<Id> {
        static Id of(Subject subject) {
            return new Id(subject.key(), subject.container());
        }

        @Override
        public int compareTo(Id other) {
            int byPod = pod.compareTo(other.pod);
            return byPod != 0 ? byPod : container.compareTo(other.container);
        }
    }

    public Id id() {
        return new Id(pod, container);
    }
}

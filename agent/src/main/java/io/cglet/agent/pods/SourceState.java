package io.cglet.agent.pods;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import java.util.Optional;

/** The latest snapshot of one source, and the pods that its workloads stand for. */
record SourceState(SourceSnapshot snapshot, DesiredPods pods) {
    static SourceState unread(SourceKind kind) {
        return new SourceState(SourceSnapshot.unread(kind, ConfigObjects.NONE, Policies.NONE), new DesiredPods());
    }

    SourceState next(SourceSnapshot latest) {
        return new SourceState(latest, pods);
    }

    Optional<DesiredPod> wanted(NamespacedName key) {
        return pods.find(key);
    }

    /** A pod of the same name with another UID is a successor, and no version of this one. */
    Optional<DesiredPod> latestVersionOf(PodState pod) {
        return wanted(pod.key())
                .filter(it -> it.pod().clusterUid().orElse(pod.uid()).equals(pod.uid()));
    }

    /** As it is to be admitted. */
    Pod defaulted(DesiredPod pod) {
        return snapshot.kind().isScheduled() ? pod.pod() : snapshot.policies().defaulted(pod.pod());
    }

    /** For runs whose pod's state is lost: whether the source may yet name that pod. */
    boolean mayName(String uid, NamespacedName key) {
        SourceSnapshot.Undecided undecided = snapshot.undecided();
        return !snapshot.terminating().containsKey(uid)
                && (!undecided.isComplete()
                        || undecided.uids().contains(uid)
                        || undecided.names().contains(key)
                        || isLaterInOrder(key));
    }

    /** A StatefulSet names a pod only when those before it are available. */
    private boolean isLaterInOrder(NamespacedName key) {
        return snapshot.workloads().stream()
                .anyMatch(it ->
                        it.kind() == Workload.Kind.STATEFUL_SET && it.podKeys().contains(key));
    }
}

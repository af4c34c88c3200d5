package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.source.ClusterPods;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** Brings the table in line with a cluster. Its pods come with their UIDs and defaults, and never run anew. */
record ClusterIntake(Dependencies deps, PodStore store, SourceUpdates intake) {

    void take(ClusterPods cluster, Moment now) {
        boolean objectsChanged = !cluster.objects().equals(store.cluster.objects())
                || !cluster.runtimeClasses().equals(store.cluster.runtimeClasses());
        store.cluster = cluster;
        store.configureImages();
        for (PodEntry entry : store.all()) {
            if (entry.state().isOfCluster() && !entry.state().isTerminating(Termination.Cause.REMOVED)) {
                store.attemptOrResync(entry.subject(), () -> follow(entry, now));
                if (objectsChanged) {
                    intake.noteNewObjects(entry);
                }
            }
        }
        cluster.pods().keySet().forEach(key -> addIfMissing(key, now));
    }

    private void follow(PodEntry entry, Moment now) {
        String uid = entry.state().uid();
        Duration grace = store.cluster.over().get(uid);
        DesiredPod wanted = store.cluster.pods().get(entry.state().key());
        if (store.cluster.bound().filter(bound -> !bound.contains(uid)).isPresent()) {
            intake.remove(entry, now);
        } else if (grace != null && !PodPhases.isFinished(entry.state())) {
            // A pod that is being evicted keeps that as the cause of its end.
            store.update(
                    entry,
                    state -> state.withTermination(Optional.of(state.termination()
                            .map(termination -> termination.by(Termination.deadline(now, grace)))
                            .orElse(Termination.of(Termination.Cause.DELETED, now, grace)))));
        } else if (wanted != null
                && wanted.pod().clusterUid().equals(Optional.of(uid))
                && !wanted.equals(entry.state().desired().given())) {
            intake.takeDesired(entry, entry.state().desired().edited(wanted, wanted.pod()));
        }
    }

    /** A pod waits for a predecessor of the same name to go. */
    void addIfMissing(NamespacedName key, Moment now) {
        DesiredPod wanted = store.cluster.pods().get(key);
        if (wanted == null || store.find(key).isPresent()) {
            return;
        }
        String uid = wanted.pod().clusterUid().orElseThrow();
        if (!store.cluster.over().containsKey(uid)) {
            PodState fresh = PodState.create(uid, wanted, wanted.pod(), now);
            boolean lostItsRun = store.cluster.spent().contains(uid) && !store.unclaimedRuns.containsKey(uid);
            intake.add(() -> lostItsRun ? Restarts.spent(fresh, now) : fresh, now);
        }
    }
}

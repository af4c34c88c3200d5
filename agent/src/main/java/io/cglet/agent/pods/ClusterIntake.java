package io.cglet.agent.pods;

import io.cglet.agent.model.api.PodKey;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.source.ClusterPods;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** Brings the table in line with a cluster. Its pods come with their UIDs and defaults, and never run anew. */
record ClusterIntake(Surroundings world, PodTable table, Intake intake) {

    void take(ClusterPods cluster, Moment now) {
        boolean objectsChanged = !cluster.objects().equals(table.cluster.objects())
                || !cluster.runtimeClasses().equals(table.cluster.runtimeClasses());
        table.cluster = cluster;
        table.configureImages();
        for (PodEntry entry : table.all()) {
            if (entry.state.isOfCluster() && !entry.state.isEnding(Ending.Cause.REMOVED)) {
                table.attemptOrResync(entry.subject(), () -> follow(entry, now));
                if (objectsChanged) {
                    intake.noteNewObjects(entry);
                }
            }
        }
        cluster.pods().keySet().forEach(key -> addIfMissing(key, now));
    }

    private void follow(PodEntry entry, Moment now) {
        String uid = entry.state.uid();
        Duration grace = table.cluster.over().get(uid);
        DesiredPod wanted = table.cluster.pods().get(entry.state.key());
        if (table.cluster.bound().filter(bound -> !bound.contains(uid)).isPresent()) {
            intake.remove(entry, now);
        } else if (grace != null && !Progress.isFinished(entry.state)) {
            // A pod that is being evicted keeps that as the cause of its end.
            entry.state = entry.state.withEnding(Optional.of(entry.state
                    .ending()
                    .map(ending -> ending.by(Ending.deadline(now, grace)))
                    .orElse(Ending.of(Ending.Cause.DELETED, now, grace))));
            table.wake(entry);
        } else if (wanted != null
                && wanted.pod().clusterUid().equals(Optional.of(uid))
                && !wanted.equals(entry.state.wish().given())) {
            intake.takeWish(entry, entry.state.wish().edited(wanted, wanted.pod()));
        }
    }

    /** A pod waits for a predecessor of the same name to go. */
    void addIfMissing(PodKey key, Moment now) {
        DesiredPod wanted = table.cluster.pods().get(key);
        if (wanted == null || table.find(key).isPresent()) {
            return;
        }
        String uid = wanted.pod().clusterUid().orElseThrow();
        if (!table.cluster.over().containsKey(uid)) {
            PodState fresh = PodState.create(uid, wanted, wanted.pod(), now);
            boolean lostItsRun = table.cluster.spent().contains(uid) && !table.unclaimedRuns.containsKey(uid);
            intake.add(() -> lostItsRun ? Restarts.spent(fresh, now) : fresh, now);
        }
    }
}

package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Brings the store in line with what the sources want: new pods, edited ones and dropped ones. */
record SourceUpdates(
        Dependencies deps, PodStore store, Recovery recovery, Recreation recreation, Controllers controllers) {
    /** Looks only at what has changed, unless this is the source's first snapshot or {@code all} is set. */
    void take(SourceSnapshot snapshot, boolean all, Moment now) {
        SourceState before = store.sources.of(snapshot.kind());
        SourceState after = before.next(snapshot);
        boolean first = store.sources.put(after);
        boolean policiesChanged = !snapshot.policies().equals(before.snapshot().policies());
        boolean objectsChanged = !snapshot.objects().equals(before.snapshot().objects());
        boolean concernsAll = all
                || first
                || objectsChanged
                || policiesChanged
                || !snapshot.undecided().equals(before.snapshot().undecided())
                || !snapshot.terminating().equals(before.snapshot().terminating());
        store.admissionDue |=
                policiesChanged || !snapshot.node().equals(before.snapshot().node());
        store.configureImages();
        if (snapshot.kind().isScheduled()) {
            after.pods().replaceAll(snapshot.workloads());
        } else {
            controllers.take(after, concernsAll, now);
        }
        if (!concernsAll) {
            followChanged(after, now);
            return;
        }
        after.pods().takeChanged();
        for (PodEntry entry : store.all()) {
            if (isFollowed(entry, after) && (objectsChanged || policiesChanged)) {
                noteNewObjects(entry);
            }
            if (first && snapshot.kind().isScheduled() && isFollowed(entry, after)) {
                warnOfIdleFields(entry); // an earlier release may have started it without a field that it did not know
            }
            followGuarded(entry, after, policiesChanged, now);
        }
        after.pods().names().forEach(key -> addIfMissing(key, after, now));
    }

    /** Lets the controllers act on what has become of their pods. */
    void syncControllers(Moment now) {
        SourceState local = store.sources.of(SourceKind.LOCAL);
        controllers.sync(local, now);
        followChanged(local, now);
    }

    private void followChanged(SourceState source, Moment now) {
        for (NamespacedName key : source.pods().takeChanged()) {
            store.find(key)
                    .ifPresentOrElse(
                            entry -> followGuarded(entry, source, false, now), () -> addIfMissing(key, source, now));
        }
    }

    private static boolean isFollowed(PodEntry entry, SourceState source) {
        return entry.state().source() == source.snapshot().kind()
                && !entry.state().isRemoved();
    }

    private void followGuarded(PodEntry entry, SourceState source, boolean policiesChanged, Moment now) {
        if (isFollowed(entry, source)) {
            store.attemptOrResync(entry.subject(), () -> follow(entry, source, policiesChanged, now));
        }
    }

    private void follow(PodEntry entry, SourceState source, boolean policiesChanged, Moment now) {
        PodState pod = entry.state();
        Optional<DesiredPod> wanted = source.latestVersionOf(pod);
        Duration grace = source.snapshot().terminating().get(pod.uid());
        // As in a cluster, new defaults leave alone a pod that is already there.
        boolean redefaulted = policiesChanged
                && pod.allocation().isEmpty()
                && pod.containers().isEmpty();
        SourceSnapshot.Undecided undecided = source.snapshot().undecided();
        if (wanted.isEmpty() && !undecided.covers(pod.uid(), pod.desired().latest())) {
            remove(entry, now);
        } else if (grace != null && !PodPhases.isFinished(pod)) {
            // A pod that is being evicted keeps that as the cause of its end.
            Termination deleted = Termination.of(Termination.Cause.DELETED, now, grace);
            Termination soonest = pod.termination().orElse(deleted).by(deleted.deadline());
            store.update(entry, state -> state.withTermination(Optional.of(soonest)));
        } else if (wanted.isPresent()
                && (redefaulted || !wanted.get().equals(pod.desired().given()))) {
            edit(entry, source, wanted.get(), now);
        }
    }

    /** A pod's successor is added only once the pod itself is gone. */
    void addIfMissing(NamespacedName key, Moment now) {
        store.sources.all().forEach(source -> addIfMissing(key, source, now));
    }

    /** A pod whose state was lost takes over its runs. */
    private void addIfMissing(NamespacedName key, SourceState source, Moment now) {
        DesiredPod wanted = source.wanted(key).orElse(null);
        if (wanted == null || store.find(key).isPresent()) {
            return;
        }
        store.attemptOrResync(deps.events().node(), () -> {
            Optional<String> clusterUid = wanted.pod().clusterUid();
            String uid = clusterUid.or(() -> recovery.uidOfRuns(key)).orElseGet(deps.newUid());
            if (!source.snapshot().terminating().containsKey(uid)) {
                PodState fresh = PodState.create(uid, wanted, source.defaulted(wanted), now);
                boolean lostItsRun = source.snapshot().spent().contains(uid) && !store.unclaimedRuns.containsKey(uid);
                warnOfIdleFields(recovery.add(lostItsRun ? Restarts.spent(fresh, now) : fresh, now));
            }
        });
    }

    private void edit(PodEntry entry, SourceState source, DesiredPod wanted, Moment now) {
        PodState pod = entry.state();
        DesiredSpec before = pod.desired();
        boolean waits = pod.allocation().isEmpty();
        Pod next = wanted.pod().equals(before.given().pod()) && !waits
                ? pod.desiredPod()
                : DebugContainers.carriedOver(pod, source.defaulted(wanted));
        DesiredSpec after = before.edited(wanted, next);
        if (pod.source().runsPodsAgain()
                && ((isOver(pod) && after.generation() > before.generation())
                        || (waits && !deps.runtimes().areSameFor(pod.pod(), next)))) {
            remove(entry, now);
            return;
        }
        if (waits && !PodPhases.isWindingDown(pod)) {
            recreation.stopFor(entry, next, now);
        }
        store.update(entry, state -> state.withDesired(after));
        warnOfIdleFields(entry);
    }

    /** Whether it would not run again by itself. */
    private static boolean isOver(PodState pod) {
        return PodPhases.isWindingDown(pod) && !pod.comesBack() && !pod.isTerminating(Termination.Cause.RECREATED);
    }

    /** For a change of ConfigMaps, Secrets or RuntimeClasses. */
    private void noteNewObjects(PodEntry entry) {
        entry.needsRefresh = true;
        if (entry.sandbox.isPresent() || !entry.startProblems.isEmpty()) {
            entry.startProblems.clear();
            store.wake(entry);
        }
    }

    void remove(PodEntry entry, Moment now) {
        store.update(entry, state -> state.terminated(Termination.Cause.REMOVED, now));
    }

    private void warnOfIdleFields(PodEntry entry) {
        Pod pod = entry.state().desiredPod();
        List<String> notices =
                new ArrayList<>(deps.runtimes().of(pod).support(pod).notices());
        notices.addAll(new UnknownFields(store).notices(entry.state()));
        String message = "These fields have no effect here: " + String.join(", ", notices);
        if (!notices.isEmpty() && entry.isFirstWarning(message)) {
            entry.warning("FieldsIgnored", message);
        }
    }
}

package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** Brings the table in line with what the sources want: new pods, edited ones and dropped ones. */
final class SourceUpdates {
    private final Dependencies deps;
    private final PodStore store;

    private final Recovery recovery;
    private final Recreation recreation;

    SourceUpdates(Dependencies deps, PodStore store, Recovery recovery, Recreation recreation) {
        this.recreation = recreation;
        this.recovery = recovery;
        this.deps = deps;
        this.store = store;
    }

    /** Looks only at what has changed since the last call. */
    void take(DesiredState desired, Moment now) {
        take(desired, false, now);
    }

    /** For a table that may differ in any way from what is wanted, such as the one that an earlier agent left. */
    void takeAll(DesiredState desired, Moment now) {
        take(desired, true, now);
    }

    private void take(DesiredState desired, boolean all, Moment now) {
        DesiredState before = store.desired;
        boolean objectsChanged = !desired.objects().equals(before.objects());
        boolean policiesChanged = !desired.policies().equals(before.policies());
        boolean concernsAll = all
                || objectsChanged
                || policiesChanged
                || !desired.contested().equals(before.contested())
                || !desired.unknownOrigins().equals(before.unknownOrigins());

        store.desired = desired;
        store.admissionDue |= policiesChanged;
        Set<NamespacedName> changed = desired.changedSince(before);
        if (concernsAll
                || changed.stream().anyMatch(key -> !imagesOf(key, desired).equals(imagesOf(key, before)))) {
            store.configureImages();
        }
        for (PodEntry entry : concernsAll
                ? store.all()
                : changed.stream().flatMap(key -> store.find(key).stream()).toList()) {
            if (!entry.state().isTerminating(Termination.Cause.REMOVED)
                    && !entry.state().isOfCluster()) {
                if (objectsChanged) {
                    noteNewObjects(entry);
                }
                store.attemptOrResync(entry.subject(), () -> follow(entry, policiesChanged, now));
            }
        }
        (all ? desired.pods().keySet() : changed).forEach(key -> addIfMissing(key, now));
    }

    private static List<String> imagesOf(NamespacedName key, DesiredState state) {
        DesiredPod pod = state.pods().get(key);
        return pod == null ? List.of() : pod.pod().spec().images().toList();
    }

    private void follow(PodEntry entry, boolean policiesChanged, Moment now) {
        DesiredPod wanted = store.desired.pods().get(entry.state().key());
        // As in a cluster, new defaults leave alone a pod that is already there.
        boolean redefaulted = policiesChanged
                && entry.state().allocation().isEmpty()
                && entry.state().containers().isEmpty();
        if (wanted != null
                && (redefaulted || !wanted.equals(entry.state().desired().given()))) {
            edit(entry, wanted, now);
        } else if (store.desired.hasDropped(entry.state().desired().latest())) {
            remove(entry, now);
        }
    }

    /** A pod's successor is added only once the pod itself is gone. */
    void addIfMissing(NamespacedName key, Moment now) {
        DesiredPod wanted = store.desired.pods().get(key);
        if (wanted != null && store.find(key).isEmpty()) {
            add(
                    () -> PodState.create(
                            recovery.uidOfRuns(key).orElseGet(deps.newUid()), wanted, defaulted(wanted), now),
                    now);
        }
    }

    /** A pod whose state was lost takes over its runs. */
    void add(Supplier<PodState> fresh, Moment now) {
        store.attemptOrResync(deps.events().node(), () -> warnOfIgnored(recovery.add(fresh.get(), now)));
    }

    private void edit(PodEntry entry, DesiredPod wanted, Moment now) {
        DesiredSpec before = entry.state().desired();
        DesiredSpec after = before.edited(
                wanted,
                wanted.pod().equals(before.given().pod())
                                && entry.state().allocation().isPresent()
                        ? before.latest().pod()
                        : defaulted(wanted));
        Pod next = after.latest().pod();
        boolean waits = entry.state().allocation().isEmpty();
        if ((isOver(entry.state()) && after.generation() > before.generation())
                || (waits && !deps.runtimes().areSameFor(entry.state().pod(), next))) {
            remove(entry, now);
            return;
        }
        if (waits && !PodPhases.isWindingDown(entry.state())) {
            recreation.stopFor(entry, next, now);
        }
        takeDesired(entry, after);
    }

    /** Whether it would not run again by itself. */
    private static boolean isOver(PodState pod) {
        return PodPhases.isWindingDown(pod) && !pod.comesBack() && !pod.isTerminating(Termination.Cause.RECREATED);
    }

    void takeDesired(PodEntry entry, DesiredSpec next) {
        store.update(entry, state -> state.withDesired(next));

        warnOfIgnored(entry);
    }

    /** For a change of ConfigMaps or Secrets. */
    void noteNewObjects(PodEntry entry) {
        entry.needsRefresh = true;
        if (entry.sandbox.isPresent() || !entry.startProblems.isEmpty()) {
            retryStarts(entry);
        }
    }

    private Pod defaulted(DesiredPod wanted) {
        return store.desired.policies().defaulted(wanted.pod());
    }

    private void retryStarts(PodEntry entry) {
        entry.startProblems.clear();
        store.wake(entry);
    }

    void remove(PodEntry entry, Moment now) {
        store.update(
                entry,
                state -> state.terminated(
                        Termination.Cause.REMOVED, now, state.pod().spec().terminationGracePeriod()));
    }

    private void warnOfIgnored(PodEntry entry) {
        Pod pod = entry.state().desired().latest().pod();
        ContainerRuntime runtime = deps.runtimes().of(pod);
        List<String> ignored = runtime.support(pod).ignored();
        String message = "The " + runtime.name() + " runtime ignores " + String.join(", ", ignored);
        if (!ignored.isEmpty() && entry.isFirstWarning(message)) {
            deps.events().warning(entry.subject(), "FieldsIgnored", message);
        }
    }
}

package io.cglet.agent.pods;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodKey;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.agent.policy.lifecycle.Wish;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Brings the table in line with what the sources want: new pods, edited ones and dropped ones. */
final class Intake {
    private final Surroundings world;
    private final PodTable table;

    private final Recovery recovery;

    Intake(Surroundings world, PodTable table, Recovery recovery) {
        this.recovery = recovery;
        this.world = world;
        this.table = table;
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
        DesiredState before = table.desired;
        boolean objectsChanged = !desired.objects().equals(before.objects());
        boolean policiesChanged = !desired.policies().equals(before.policies());
        boolean concernsAll = all
                || objectsChanged
                || policiesChanged
                || !desired.contested().equals(before.contested())
                || !desired.unknownOrigins().equals(before.unknownOrigins());

        table.desired = desired;
        table.roomChanged |= policiesChanged;
        Set<PodKey> changed = desired.changedSince(before);
        if (concernsAll
                || changed.stream().anyMatch(key -> !imagesOf(key, desired).equals(imagesOf(key, before)))) {
            table.configureImages();
        }
        for (PodEntry entry : concernsAll
                ? table.all()
                : changed.stream().flatMap(key -> table.find(key).stream()).toList()) {
            if (!entry.state.isEnding(Ending.Cause.REMOVED) && !entry.state.isOfCluster()) {
                if (objectsChanged) {
                    noteNewObjects(entry);
                }
                table.attemptOrResync(entry.subject(), () -> follow(entry, policiesChanged, now));
            }
        }
        (all ? desired.pods().keySet() : changed).forEach(key -> addIfMissing(key, now));
    }

    private static List<String> imagesOf(PodKey key, DesiredState state) {
        DesiredPod pod = state.pods().get(key);
        return pod == null ? List.of() : pod.pod().spec().images().toList();
    }

    private void follow(PodEntry entry, boolean policiesChanged, Moment now) {
        DesiredPod wanted = table.desired.pods().get(entry.state.key());
        // As in a cluster, new defaults leave alone a pod that is already there.
        boolean redefaulted = policiesChanged
                && entry.state.allocation().isEmpty()
                && entry.state.containers().isEmpty();
        if (wanted != null && (redefaulted || !wanted.equals(entry.state.wish().given()))) {
            edit(entry, wanted, now);
        } else if (table.desired.hasDropped(entry.state.wish().desired())) {
            remove(entry, now);
        }
    }

    /** A pod's successor is added only once the pod itself is gone. */
    void addIfMissing(PodKey key, Moment now) {
        DesiredPod wanted = table.desired.pods().get(key);
        if (wanted != null && table.find(key).isEmpty()) {
            add(
                    () -> PodState.create(
                            recovery.uidOfRuns(key).orElseGet(world.newUid()), wanted, defaulted(wanted), now),
                    now);
        }
    }

    /** A pod whose state was lost takes over its runs. */
    void add(Supplier<PodState> fresh, Moment now) {
        table.attemptOrResync(world.events().node(), () -> warnOfIgnored(recovery.add(fresh.get(), now)));
    }

    private void edit(PodEntry entry, DesiredPod wanted, Moment now) {
        Wish before = entry.state.wish();
        Wish after = before.edited(
                wanted,
                wanted.pod().equals(before.given().pod())
                                && entry.state.allocation().isPresent()
                        ? before.desired().pod()
                        : defaulted(wanted));
        Pod next = after.desired().pod();
        boolean waits = entry.state.allocation().isEmpty();
        if ((isOver(entry.state) && after.generation() > before.generation())
                || (waits && !world.runtimes().areSameFor(entry.state.pod(), next))) {
            remove(entry, now);
            return;
        }
        if (waits && !Progress.isWindingDown(entry.state)) {
            new Recreation(world, table).stopFor(entry, next, now);
        }
        takeWish(entry, after);
    }

    /** Whether it would not run again by itself. */
    private static boolean isOver(PodState pod) {
        return Progress.isWindingDown(pod) && !pod.comesBack() && !pod.isEnding(Ending.Cause.RECREATED);
    }

    void takeWish(PodEntry entry, Wish next) {
        entry.state = entry.state.withWish(next);
        entry.assessment = Optional.empty();
        table.roomChanged = true;
        retryStarts(entry);
        warnOfIgnored(entry);
    }

    /** For a change of ConfigMaps or Secrets. */
    void noteNewObjects(PodEntry entry) {
        entry.volumesStale = true;
        if (entry.sandbox.isPresent() || !entry.startProblems.isEmpty()) {
            retryStarts(entry);
        }
    }

    private Pod defaulted(DesiredPod wanted) {
        return table.desired.policies().defaulted(wanted.pod());
    }

    private void retryStarts(PodEntry entry) {
        entry.startProblems.clear();
        table.wake(entry);
    }

    void remove(PodEntry entry, Moment now) {
        entry.state = entry.state.ended(
                Ending.Cause.REMOVED, now, entry.state.pod().spec().terminationGracePeriod());
        table.wake(entry);
    }

    private void warnOfIgnored(PodEntry entry) {
        Pod pod = entry.state.wish().desired().pod();
        ContainerRuntime runtime = world.runtimes().of(pod);
        List<String> ignored = runtime.support(pod).ignored();
        String message = "The " + runtime.name() + " runtime ignores " + String.join(", ", ignored);
        if (!ignored.isEmpty() && entry.warned.add(message)) {
            world.events().warning(entry.subject(), "FieldsIgnored", message);
        }
    }
}

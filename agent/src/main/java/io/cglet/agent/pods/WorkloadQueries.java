package io.cglet.agent.pods;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.Allocation;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.status.WorkloadView;
import io.cglet.agent.source.SourceSnapshot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Answers what people ask about workloads, and takes their commands. Call it on the reconciler's thread. */
public final class WorkloadQueries {
    private final Dependencies deps;
    private final PodStore store;
    private final Controllers controllers;

    WorkloadQueries(Dependencies deps, PodStore store, Controllers controllers) {
        this.deps = deps;
        this.store = store;
        this.controllers = controllers;
    }

    /** What the files and the applied objects hold now. */
    public SourceSnapshot snapshot() {
        return store.sources.local();
    }

    public DeclaredStorage storage() {
        return store.sources.local().storage();
    }

    /** Sorted by namespace and name. A CronJob is followed by its Jobs. */
    public List<WorkloadView> views(Predicate<Workload.Kind> which) {
        return controllers.all().stream()
                .filter(entry -> which.test(entry.workload.kind())
                        || (entry.workload.kind() == Workload.Kind.CRON_JOB && which.test(Workload.Kind.JOB)))
                .sorted(Comparator.comparing(entry -> entry.workload.key()))
                .flatMap(entry -> view(entry).withJobs())
                .filter(view -> which.test(view.workload().kind()))
                .toList();
    }

    private WorkloadView view(WorkloadEntry entry) {
        List<PodEntry> pods = controllers.podsOf(entry.workload.id());
        Optional<String> waitsFor = entry.check
                .flatMap(TemplateCheck::waitsFor)
                .or(() -> pods.stream()
                        .flatMap(pod -> pod
                                .desired()
                                .statusReason()
                                .or(() -> pod.startProblems.values().stream()
                                        .map(PodEntry.StartProblem::statusReason)
                                        .findFirst())
                                .map(why ->
                                        "pod " + pod.state().key().name() + ": " + why.reason() + ": " + why.message())
                                .stream())
                        .findFirst());
        return new WorkloadView(
                entry.workload,
                entry.state,
                pods.stream().map(PodEntry::state).toList(),
                waitsFor,
                Optional.empty(),
                deps.now());
    }

    /** Whether a pod of this workload is being stopped for good. */
    public boolean isStopping(Workload.Id id) {
        // A StatefulSet's pods stop one by one, with none stopping in between.
        boolean allGo = !id.kind().isBatch()
                && controllers
                        .find(id)
                        .filter(entry -> entry.state.stopped() && !entry.contested)
                        .isPresent();
        return controllers.podsOf(id).stream()
                .anyMatch(pod -> allGo || pod.state().isRemoved());
    }

    /** Holds a workload down, or lets it go. The result completes when that is on the disk. */
    public CompletableFuture<Workload.Id> setStopped(Workload.Id id, boolean stopped) throws Refusal {
        WorkloadEntry entry = require(id);
        if (stopped
                && id.kind() == Workload.Kind.POD
                && controllers.podsOf(id).stream()
                        .anyMatch(pod -> PodPhases.isFinished(pod.state())
                                && !pod.state().comesBack()
                                && !pod.state().isRemoved())) {
            throw Refusal.of("pod " + id.key().name() + " has finished, so there is nothing to stop");
        }
        if (id.kind() != Workload.Kind.POD && stopped != entry.state.stopped()) {
            deps.events()
                    .normal(
                            entry.subject(),
                            stopped ? "Stopped" : "Resumed",
                            stopped ? "Held down by cglet stop" : "Let go by cglet start");
        }
        return controllers.change(entry, state -> state.withStopped(stopped));
    }

    /** Replaces its pods as a change of its template would. The result is as for {@link #setStopped}. */
    public CompletableFuture<Workload.Id> restart(Workload.Id id) throws Refusal {
        WorkloadEntry entry = require(id);
        if (entry.workload.replicaSpec().paused()) {
            throw Refusal.of(id + " is paused; remove 'paused' from its manifest first");
        }
        return controllers.change(entry, state -> state.restarted(deps.now()));
    }

    /** Removes a pod that a controller made, for it to make another. Empty for any other pod. */
    public Optional<Workload.Id> deleteOwnedPod(NamespacedName key) {
        Optional<PodEntry> pod = store.find(key)
                .filter(it -> controllers
                        .find(it.desired().latest().workload())
                        .filter(entry -> entry.workload.owner().isPresent())
                        .isPresent());
        pod.ifPresent(entry -> store.update(entry, state -> state.terminated(Termination.Cause.REMOVED, deps.now())));
        return pod.map(entry -> entry.desired().latest().workload());
    }

    /** Removes a Job that a CronJob made, and names that CronJob. Empty for any other Job. */
    public Optional<Workload.Id> deleteScheduledJob(NamespacedName key) {
        Optional<WorkloadEntry> owner = controllers.all().stream()
                .filter(entry -> !entry.state.withoutJob(key).equals(entry.state))
                .findFirst();
        owner.ifPresent(entry -> {
            var unused = controllers.change(entry, state -> state.withoutJob(key));
        });
        return owner.map(entry -> entry.workload.id());
    }

    /** By claim, the sorted names of the pods that have it as a volume, and have not finished for good. */
    public Map<NamespacedName, List<String>> claimUsers() {
        Map<NamespacedName, List<String>> users = new HashMap<>();
        for (PodEntry entry : store.all()) {
            NamespacedName pod = entry.state().key();
            claimsHeldBy(entry)
                    .forEach(name -> users.computeIfAbsent(
                                    new NamespacedName(pod.namespace(), name), same -> new ArrayList<>())
                            .add(pod.name()));
        }
        users.values().forEach(Collections::sort);
        return users;
    }

    private Stream<String> claimsHeldBy(PodEntry entry) {
        PodState pod = entry.state();
        if (pod.source() != SourceKind.LOCAL
                || (PodPhases.isFinished(pod)
                        && !pod.comesBack()
                        && !deps.cgroups().exists(entry.cgroup()))) {
            return Stream.empty();
        }
        Optional<Pod> stillRunning = pod.allocation()
                .flatMap(Allocation::superseded)
                .filter(old -> PodChanges.hasInstanceToReplace(pod.containers()));
        return Stream.concat(Stream.of(pod.pod(), pod.desiredPod()), stillRunning.stream())
                .flatMap(version -> version.mountedVolumes().stream())
                .flatMap(volume -> volume.claim(pod.key()).stream())
                .map(VolumeSource.Claim::claimName)
                .distinct();
    }

    /** Lets no Job forget a finished pod until there are very many, for a caller that has yet to read their logs. */
    public void keepFinishedPods() {
        controllers.keepFinishedPods();
    }

    private WorkloadEntry require(Workload.Id id) throws Refusal {
        Optional<Workload.Id> owner = store.find(id.key())
                .map(pod -> pod.desired().latest().workload())
                .filter(it -> id.kind() == Workload.Kind.POD && !it.equals(id));
        return controllers
                .find(id)
                .orElseThrow(() -> Refusal.of(
                        owner.map(it -> "pod " + id.key().name() + " belongs to " + it + "; name that instead")
                                .orElse(id + " not found among the manifests of namespace "
                                        + id.key().namespace())));
    }
}

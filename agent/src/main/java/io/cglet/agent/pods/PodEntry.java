package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.ProbeRun;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** One pod in the loop: its stored state, and what is known of it only while this agent lives. */
final class PodEntry {
    /** A container that could not be started, and when to try again. */
    record StartProblem(StatusReason statusReason, Moment retryAt) {}

    /** Orders pods by their arrival. */
    final long serial;

    /** It changes with the QoS class, and only while it does not exist. */
    CgroupPath cgroup;

    final ManagedCgroups kept;
    final PendingActions actions = new PendingActions();
    final UsageMeter meter = new UsageMeter();
    final Map<String, Run> runs = new HashMap<>();
    final Map<String, StartProblem> startProblems = new HashMap<>();
    final Map<ProbeRun.Key, ProbeRun> probes = new HashMap<>();

    /** Warnings that were given once and need not be again. */
    final Set<String> warned = new HashSet<>();

    final Map<String, SandboxSteps.Preparation> preparations = new HashMap<>();

    Optional<Sandbox> sandbox = Optional.empty();
    boolean stoppingSandbox;

    /** Those that its sandbox has, or last had. */
    List<String> addresses = List.of();

    /** Whether what its volumes are made from may have changed. */
    boolean volumesStale = true;

    /** The pod's count of OOM kills before its latest run began, unless another container was running then. */
    Optional<Long> killsBeforeOnlyRun = Optional.empty();

    PodState state;

    /** The numbers for {@code state.pod()}. */
    PodPlan plan;

    /** Of the version that its source wishes for, once admission has looked at it. */
    Optional<Assessor.Assessment> assessment = Optional.empty();

    Optional<PodState> saved = Optional.empty();
    Optional<Moment> wakeAt = Optional.empty();

    /** How long the last wait was for something that would not go away yet. */
    Duration stall = Duration.ZERO;

    /** Whether the node's totals count it. */
    boolean counted;
    /** For those of its containers that have no CPUs of their own; empty for all. */
    IdSet sharedCpus = IdSet.EMPTY;
    /** Whether its logs are to go once it has stopped, because it was evicted for the disk. */
    boolean losesLogs;
    /** Whether an eviction has cut short an end that it was already on the way to. */
    boolean hurried;

    PodEntry(long serial, PodState state, PodPlan plan, CgroupPath cgroup, Function<PodEntry, ManagedCgroups> kept) {
        this.serial = serial;
        this.state = state;
        this.plan = plan;
        this.cgroup = cgroup;
        this.kept = kept.apply(this);
    }

    /** The numbers, with the CPUs that it has been given. */
    PodPlan placedPlan() {
        return plan.onCpus(state.pins(), sharedCpus);
    }

    PodInfo podInfo() {
        return new PodInfo(state.pod(), plan, state.desired().latest().owner(), state.pins());
    }

    boolean isEvictable() {
        return holdsResources()
                && !state.pod().spec().isCritical()
                && !state.isTerminating(Termination.Cause.EVICTED)
                && !(state.termination().isPresent() && hurried);
    }

    Ranking.Candidate asCandidate(long used, long requested) {
        return new Ranking.Candidate(state.key(), state.pod().spec().priority(), used, requested);
    }

    /** Whether it has a container, a cgroup or a sandbox, or one is on its way. */
    boolean isSetUp(Dependencies deps) {
        return state.hasInstances()
                || !preparations.isEmpty()
                || deps.cgroups().exists(cgroup)
                || deps.runtimes()
                        .imagesFor(state.pod())
                        .filter(images -> images.holds(state.uid()))
                        .isPresent();
    }

    boolean holdsResources() {
        return PodPhases.holdsResources(state);
    }

    /** Whether it has been admitted as its source wishes. */
    boolean isAdmittedAsSpecified() {
        return state.allocation().isPresent()
                && state.desired().statusReason().isEmpty()
                && state.desired().latest().pod().equals(state.pod());
    }

    /** Whether admission can pass it by: it has its wish, is rightly counted, and is neither leaving nor due to return. */
    boolean isSettled() {
        return isAdmittedAsSpecified()
                && counted == holdsResources()
                && (counted
                        ? !PodPhases.isWindingDown(state)
                        : state.termination().filter(Termination::isDisruption).isEmpty());
    }

    CgroupPath cgroupOf(String container) {
        return CgroupLayout.container(cgroup, state, container);
    }

    Optional<Instance> instance(String container) {
        return state.container(container).instance();
    }

    void updateInstance(String container, UnaryOperator<Instance> change) {
        state = state.withContainer(container, it -> it.withInstance(change));
    }

    Subject subject() {
        return Subject.pod(state);
    }

    Subject subject(String container) {
        return Subject.container(state, container);
    }
}

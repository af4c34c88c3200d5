package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.ProbeRun;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One pod in the loop: its stored state, which only {@link PodStore} changes, and what is known only while this agent lives. */
public final class PodEntry {
    /** A container that could not be started, and when to try again. */
    record StartProblem(StatusReason statusReason, Moment retryAt) {}

    /** Orders pods by their arrival. */
    final long serial;

    final PendingActions actions = new PendingActions();
    final Map<String, Run> runs = new HashMap<>();
    final Map<String, StartProblem> startProblems = new HashMap<>();
    final Map<ProbeRun.Key, ProbeRun> probes = new HashMap<>();
    final Map<String, SandboxSteps.Preparation> preparations = new HashMap<>();

    /** It changes with the QoS class, and only while it does not exist. */
    CgroupPath cgroup;

    Optional<Sandbox> sandbox = Optional.empty();
    boolean stoppingSandbox;

    /** Whether this agent has synced it yet. */
    boolean synced;

    /** Those that its sandbox has, or last had. */
    List<String> addresses = List.of();

    /** Whether its spec, or an object that it refers to, may have changed since the managers last heard. */
    boolean needsRefresh = true;

    /** Whether the names of Services may have changed since its runtime last heard. */
    boolean needsNames;

    /** The version that admission last looked at, which it may be asked about many times. */
    Optional<Admission.Candidate> candidate = Optional.empty();

    Optional<PodState> saved = Optional.empty();
    Optional<Moment> wakeAt = Optional.empty();

    /** The wait after the last sync that could not finish its work. */
    Duration retryDelay = Duration.ZERO;

    /** Whether its files are to go once it has stopped, because it was evicted for the disk. */
    boolean losesFiles;

    /** Whether an eviction has cut short a termination that was already under way. */
    boolean graceCutShort;

    private final Set<String> warned = new HashSet<>();
    private final PodCgroups cgroups;
    private final EventLog events;
    private PodState state;
    private Pod resized;
    private PodPlan plan;

    PodEntry(long serial, PodState state, PodPlan plan, CgroupPath cgroup, CgroupManager manager, EventLog events) {
        this.events = events;
        this.serial = serial;
        this.state = state;
        this.resized = state.resizedPod();
        this.plan = plan;
        this.cgroup = cgroup;
        this.cgroups = manager.forPod(this);
    }

    /** For {@link PodStore} alone. */
    void set(PodState nextState, Pod nextResized, PodPlan nextPlan) {
        state = nextState;
        resized = nextResized;
        plan = nextPlan;
    }

    public PodState state() {
        return state;
    }

    /** The version in force or, before admission, the one that asks for it. */
    public Pod pod() {
        return state.pod();
    }

    /** See {@link PodState#resizedPod}. */
    Pod resized() {
        return resized;
    }

    DesiredSpec desired() {
        return state.desired();
    }

    public String uid() {
        return state.uid();
    }

    /** The values that {@link #resized} asks for, without any layer. */
    public PodPlan plan() {
        return plan;
    }

    public PodCgroups cgroups() {
        return cgroups;
    }

    public CgroupPath cgroup() {
        return cgroup;
    }

    public CgroupPath cgroupOf(String container) {
        return CgroupLayout.container(cgroup, state, container);
    }

    /** By container. */
    public Map<String, Run> runs() {
        return Collections.unmodifiableMap(runs);
    }

    public Optional<Instance> instance(String container) {
        return state.container(container).instance();
    }

    public boolean hasSandbox() {
        return sandbox.isPresent();
    }

    /** Those of its sandbox, while it has one. */
    public Optional<List<String>> addresses() {
        return sandbox.map(Sandbox::addresses);
    }

    public PodInfo podInfo() {
        Amounts raised = state.adjustments().stream().map(it -> it.raises(plan)).reduce(Amounts.NONE, Amounts::plus);
        return new PodInfo(resized, plan, state.desired().latest().owner(), state.assignment(), raised);
    }

    public boolean holdsResources() {
        return PodPhases.holdsResources(state);
    }

    /** Whether it holds resources that it is about to give up. */
    boolean isLeaving() {
        return holdsResources() && PodPhases.isWindingDown(state);
    }

    public boolean isEvictable() {
        return holdsResources()
                && !state.pod().isCritical()
                && !state.isTerminating(Termination.Cause.EVICTED)
                && !graceCutShort;
    }

    boolean isAdmittedAsSpecified() {
        return state.allocation().isPresent()
                && state.desired().statusReason().isEmpty()
                && state.desiredPod().equals(state.pod());
    }

    /** Whether admission can pass it by: it is admitted as specified, and is neither leaving nor due to return. */
    boolean isSettled() {
        return isAdmittedAsSpecified()
                && (holdsResources()
                        ? !PodPhases.isWindingDown(state)
                        : state.termination().filter(Termination::isDisruption).isEmpty());
    }

    /** For a warning that is given only once. */
    public boolean isFirstWarning(String warning) {
        return warned.add(warning);
    }

    public void normal(String reason, String message) {
        events.normal(subject(), reason, message);
    }

    public void normal(String container, String reason, String message) {
        events.normal(subject(container), reason, message);
    }

    public void warning(String reason, String message) {
        events.warning(subject(), reason, message);
    }

    public void warning(String container, String reason, String message) {
        events.warning(subject(container), reason, message);
    }

    /** For work that is tried again. */
    void failure(String what, Throwable failure) {
        events.failure(subject(), what, failure);
    }

    public Subject subject() {
        return Subject.pod(state);
    }

    public Subject subject(String container) {
        return Subject.container(state, container);
    }
}

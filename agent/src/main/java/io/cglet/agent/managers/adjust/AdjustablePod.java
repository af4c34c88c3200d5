package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.adjust.Hogs;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One of cglet's pods. Its adjustments are in its state, and so are stored with it. */
record AdjustablePod(PodEntry entry, PodStore store, Cgroups cgroups) implements Adjustable {
    @Override
    public String name() {
        return entry.state().key().toString();
    }

    @Override
    public Subject subject() {
        return entry.subject();
    }

    @Override
    public AdjustmentAnnotations asked() {
        return AdjustmentAnnotations.of(entry.pod());
    }

    @Override
    public Pod spec() {
        return entry.pod();
    }

    @Override
    public CgroupPath cgroup() {
        return entry.cgroup();
    }

    @Override
    public List<Part> parts() {
        // An ephemeral container can have no resources of its own.
        return entry.plan().containers().stream()
                .filter(it -> entry.pod()
                        .spec()
                        .container(it.name())
                        .filter(Container::isEphemeral)
                        .isEmpty())
                .map(it -> new Part(
                        it.name(),
                        it.limits(),
                        entry.cgroupOf(it.name()),
                        entry.state().container(it.name()).starts(),
                        entry.instance(it.name())
                                .map(run ->
                                        new Run(run.attempt(), run.startedAt(), run.isReady() && isProbed(it.name())))))
                .toList();
    }

    private boolean isProbed(String container) {
        return spec().spec()
                .container(container)
                .filter(it ->
                        it.readinessProbe().isPresent() || it.startupProbe().isPresent())
                .isPresent();
    }

    @Override
    public boolean isPresent() {
        return store.contains(entry) && entry.holdsResources();
    }

    @Override
    public boolean isStartedByCglet() {
        return true;
    }

    @Override
    public boolean isSwapOurs() {
        return true;
    }

    @Override
    public Hogs.Rank rank() {
        return new Hogs.Rank(entry.podInfo().priority(), entry.plan().qosClass(), spec().isCritical());
    }

    @Override
    public boolean mayBeHeld(Pressure.Resource resource) {
        return isRunning() && entry.state().termination().isEmpty();
    }

    @Override
    public Map<BlockDevice, IoLimit> ioLimits() {
        return entry.plan().cgroup().settings().ioLimits();
    }

    @Override
    public List<Adjustment> adjustments() {
        return entry.state().adjustments();
    }

    @Override
    public void setAdjustments(List<Adjustment> next) {
        store.update(entry, state -> state.withAdjustments(next));
    }

    @Override
    public Headroom quotaLeft(String resource) {
        return new Headroom(
                store.totals().node().quotas().leftForLimits(spec(), resource),
                "its namespace's quota of limits." + resource + " is used up");
    }

    @Override
    public Optional<String> ruleAgainst(String part, Amounts limits) {
        Pod raised =
                Adjustment.resized(entry.podInfo().pod(), List.of(new Adjustment.Resize(part, Amounts.NONE, limits)));
        return store.admitHandlers()
                .violation(raised)
                .filter(any -> store.admitHandlers().violation(spec()).isEmpty())
                .map(StatusReason::message);
    }

    @Override
    public NamespacedName historyKey() {
        return spec().key();
    }

    @Override
    public boolean isSubjectOf(Recommendation recommendation) {
        return recommendation.isFor(spec(), entry.podInfo().owner());
    }

    @Override
    public boolean hasExclusiveCpus(String part) {
        return entry.state().pins().containsKey(part);
    }

    /** It is admitted as an edit would be. */
    @Override
    public Optional<String> objectionTo(List<Adjustment> sizes, Amounts spare) {
        PodInfo running = entry.podInfo();
        Pod resized = Adjustment.resized(spec(), sizes);
        PodInfo wanted = new PodInfo(
                resized,
                store.policy().planner().planPod(resized),
                running.owner(),
                Assignment.NONE,
                running.raisedLimits());
        if (wanted.plan().qosClass() != running.plan().qosClass()) {
            return Optional.of("it would change the pod's QoS class");
        }
        return Admission.decide(
                        new Admission.Candidate(wanted, List.of()),
                        new Admission.Edit(running),
                        store.admitHandlers(),
                        store.totals().node())
                .refusal()
                .map(it -> it.why().message());
    }
}

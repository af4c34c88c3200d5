package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.adjust.Hogs;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.HeldTarget;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.policy.resources.TargetLayers;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One run of a policy's target. It is adjusted as a pod of one container would be. */
final class AdjustableTarget implements Adjustable {
    private final Cgroups cgroups;
    private final Pod spec;
    private final Runnable changed;
    private HeldTarget held;
    private List<Adjustment> adjustments;
    private boolean present = true;

    AdjustableTarget(HeldTarget held, Cgroups cgroups, Consumer<AdjustableTarget> onChange) {
        this.held = held;
        this.cgroups = cgroups;
        this.spec = held.asPod();
        this.changed = () -> onChange.accept(this);
        this.adjustments = held.adjustments();
    }

    long id() {
        return held.id();
    }

    void update(HeldTarget latest) {
        held = latest;
    }

    void end() {
        present = false;
    }

    @Override
    public String name() {
        return held.target().name();
    }

    @Override
    public Subject subject() {
        return PolicyView.subjectOf(held.policy().key());
    }

    @Override
    public String eventPrefix() {
        return "For " + held.target() + ": ";
    }

    @Override
    public AdjustmentAnnotations asked() {
        return held.asked();
    }

    @Override
    public Pod spec() {
        return spec;
    }

    @Override
    public Cgroups cgroups() {
        return cgroups;
    }

    @Override
    public CgroupPath cgroup() {
        return held.target().cgroup();
    }

    private ResourcePolicy resized() {
        return new TargetLayers(adjustments).resized(held.policy());
    }

    private boolean writes(Setting setting) {
        return held.planned().reasons().containsKey(setting);
    }

    private Amounts limits() {
        Amounts all = Amounts.of(resized().resources().limits());
        return new Amounts(
                writes(Setting.CPU_QUOTA) ? all.cpuMillis() : 0, writes(Setting.MEMORY_MAX) ? all.memoryBytes() : 0);
    }

    @Override
    public List<Part> parts() {
        return List.of(new Part(name(), limits(), cgroup(), 0, Optional.of(new Run(0, held.startedAt(), false))));
    }

    @Override
    public boolean isPresent() {
        return present;
    }

    @Override
    public boolean isStartedByCglet() {
        return false;
    }

    @Override
    public boolean isSwapOurs() {
        return writes(Setting.SWAP_MAX);
    }

    /** A kubelet's pod has a class and a priority of its own. */
    @Override
    public Hogs.Rank rank() {
        Pod pod = held.target().spec().orElse(spec);
        return new Hogs.Rank(pod.spec().priority(), QosClass.of(pod), pod.spec().isCritical());
    }

    @Override
    public boolean mayBeHeld(Pressure.Resource resource) {
        Setting needed = switch (resource) {
            case CPU -> Setting.CPU_QUOTA;
            case MEMORY -> Setting.MEMORY_HIGH;
            case IO -> Setting.IO_MAX;
        };
        return present && !held.target().isStopping() && !held.offLimits().contains(needed);
    }

    @Override
    public Map<BlockDevice, IoLimit> ioLimits() {
        return (writes(Setting.IO_MAX) ? held.planned().settings() : held.owners()).ioLimits();
    }

    @Override
    public List<Adjustment> adjustments() {
        return adjustments;
    }

    @Override
    public void setAdjustments(List<Adjustment> next) {
        adjustments = next;
        changed.run();
    }

    @Override
    public Headroom quotaLeft(String resource) {
        return Headroom.ANY;
    }

    @Override
    public Optional<String> ruleAgainst(String part, Amounts limits) {
        return Optional.empty();
    }

    @Override
    public NamespacedName historyKey() {
        return held.policy().key();
    }

    @Override
    public boolean isSubjectOf(Recommendation recommendation) {
        return recommendation.isFor(spec, Optional.of(owner()));
    }

    private Workload.Owner owner() {
        return new Workload.Owner(ResourcePolicy.KIND, historyKey().name());
    }

    /** Its usage is recorded as that of a container of the policy. */
    Watched watched() {
        ResourceRequirements resources = resized().resources();
        return new Watched(
                new Subject(ResourcePolicy.KIND, historyKey(), subject().uid(), name(), false),
                cgroup(),
                Optional.of(new Watched.Running(cgroup(), Optional.empty())),
                0,
                Amounts.of(resources.requests()),
                Amounts.of(resources.limits()),
                Optional.empty(),
                Optional.of(owner()));
    }

    @Override
    public boolean hasExclusiveCpus(String part) {
        return false;
    }

    @Override
    public Optional<String> objectionTo(List<Adjustment> sizes, Amounts spare) {
        Amounts wanted = Amounts.of(
                new TargetLayers(sizes).resized(held.policy()).resources().requests());
        long moreBytes = wanted.memoryBytes()
                - resized().resources().request(ResourceRequirements.MEMORY).value();
        return Optional.of("the node does not have that much")
                .filter(any -> wanted.cpuMillis() > spare.cpuMillis() || moreBytes > Math.max(0, spare.memoryBytes()));
    }

    long takenMemoryBytes() {
        return resized().resources().request(ResourceRequirements.MEMORY).value()
                + adjustments.stream()
                        .mapToLong(it -> it.raises(limits()).memoryBytes())
                        .sum();
    }

    /** Also for the throttles that the other thread has not taken off yet. */
    Optional<Failsafe.Undo> undo() {
        TargetLayers layers = new TargetLayers(Stream.concat(
                        adjustments.stream(), held.adjustments().stream().filter(Adjustment.Throttle.class::isInstance))
                .toList());
        if (!layers.hasThrottles()) {
            return Optional.empty();
        }
        PlannedCgroup raised = layers.raised(held.planned(), resized());
        return Optional.of(new Failsafe.Undo(
                cgroup(),
                layers.throttled(raised, held.owners(), held.offLimits()).settings(),
                held.owners().taking(raised.reasons().keySet(), raised.settings())));
    }
}

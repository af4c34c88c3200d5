package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.targets.Target;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.systemd.Slices;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;

/** Turns a policy, and a kubelet's pod's own annotations, into the values of one target's cgroups. */
public final class TargetPlanner {
    private static final String CPU = ResourceRequirements.CPU;
    private static final String MEMORY = ResourceRequirements.MEMORY;

    /**
     * The node that plans are made for.
     *
     * @param enforcedAnnotations those of a kubelet's pods that are acted on
     */
    public record Context(
            NodeConfig config,
            NodeResources node,
            CgroupVersion version,
            DiskResolver disks,
            Set<String> enforcedAnnotations) {
        /** {@code owners} gives what a cgroup would hold without cglet. */
        public TargetPlan plan(
                Target target, Optional<ResourcePolicy> policy, Function<CgroupPath, CgroupSettings> owners) {
            return new TargetPlanner(this, target, policy, owners).plan();
        }

        /** For a target that has no limits of its own, and one cgroup, at the root's path. */
        public TargetPlan planSample(ResourcePolicy policy) {
            Target sample = new Target(
                    policy.target().kind(), "", CgroupPath.ROOT, List.of(), Optional.empty(), Optional.empty());
            return plan(sample, Optional.of(policy), any -> CgroupSettings.DEFAULTS);
        }
    }

    private final Context context;
    private final CgroupVersion version;
    private final Target target;
    private final boolean isPod;
    private final Optional<ResourcePolicy> policy;
    private final ResourceRequirements resources;
    private final Function<CgroupPath, CgroupSettings> owners;
    private final Map<Setting, String> setBy = new EnumMap<>(Setting.class);
    private final Set<Setting> unchanged = EnumSet.noneOf(Setting.class);
    private final List<TargetPlan.Refusal> refusals = new ArrayList<>();

    private TargetPlanner(
            Context context,
            Target target,
            Optional<ResourcePolicy> policy,
            Function<CgroupPath, CgroupSettings> owners) {
        this.context = context;
        this.version = context.version();
        this.target = target;
        this.isPod = target.kind() == ResourcePolicy.TargetKind.POD;
        this.policy = policy;
        this.resources = policy.map(ResourcePolicy::resources).orElse(new ResourceRequirements(Map.of(), Map.of()));
        this.owners = owners;
    }

    /** Each step is a layer on those before it. One that gives a setting a reason makes that setting cglet's. */
    private TargetPlan plan() {
        PlannedCgroup kubelets = kubeletsValues();
        PlannedCgroup outer = withOomKill(withPids(withMemory(withCpu(PlannedCgroup.UNTOUCHED, kubelets), kubelets)));
        IoLimits io = io();
        Optional<Integer> burstPercent =
                annotation(Setting.CPU_BURST).map(it -> it.cpuBurstPercent().getAsInt());
        boolean ioOnOuter =
                !isPod || version.limitsIoOfDescendants() || target.pod().isEmpty();
        long podLimitMillis = target.spec()
                .map(pod -> PodTotals.limits(pod.spec()).cpuMillis())
                .orElse(0L);

        Map<CgroupPath, PlannedCgroup> cgroups = new LinkedHashMap<>();
        PlannedCgroup whole =
                withBurst(ioOnOuter ? io.appliedTo(outer) : outer, target.cgroup(), podLimitMillis, burstPercent);
        cgroups.put(target.cgroup(), whole);
        for (Target.Inner inner : target.inner()) {
            PlannedCgroup container = ioOnOuter ? PlannedCgroup.UNTOUCHED : io.appliedTo(PlannedCgroup.UNTOUCHED);
            cgroups.put(
                    inner.cgroup(),
                    isPod ? withBurst(container, inner.cgroup(), cpuLimitMillis(inner), burstPercent) : whole);
        }
        policy.ifPresent(it -> cgroups.values()
                .forEach(cgroup -> cgroup.reasons()
                        .keySet()
                        .forEach(setting -> setBy.putIfAbsent(setting, ResourcePolicy.describe(it.key())))));
        refuseOtherAnnotations();
        policy.ifPresent(it -> refuseAdjustments(it.adjustments()));
        return new TargetPlan(cgroups, setBy, unchanged, kubelets, refusals);
    }

    /** The kubelet writes these when it makes the pod and at each resize, if the spec has them. */
    private PlannedCgroup kubeletsValues() {
        if (target.spec().isEmpty()) {
            return PlannedCgroup.UNTOUCHED;
        }
        PodSpec spec = target.spec().get().spec();
        Amounts limits = PodTotals.limits(spec);
        long requestMillis = Amounts.of(spec.totalRequests()).cpuMillis();
        String why = "the pod's spec";
        PlannedCgroup values = requestMillis == 0
                ? PlannedCgroup.UNTOUCHED
                : PlannedCgroup.UNTOUCHED.withWeight(requestMillis, WeightCurve.LINEAR, why);
        values = limits.memoryBytes() == 0 ? values : values.withMemoryMax(limits.memoryBytes(), why);
        if (limits.cpuMillis() > 0) {
            return withQuota(values, limits.cpuMillis(), CgroupSettings.DEFAULTS.cpuPeriodMicros());
        }
        // v1 would refuse the runtime a container whose quota is above its pod's.
        boolean blocksRuntime = version == CgroupVersion.V1
                && Amounts.of(spec.containerLimits()).cpuMillis() > 0;
        return blocksRuntime ? values.because(Setting.CPU_QUOTA, why) : values;
    }

    private boolean isFree(Setting setting, String field, PlannedCgroup kubelets) {
        boolean taken = kubelets.reasons().containsKey(setting);
        if (taken) {
            refusals.add(new TargetPlan.Refusal(
                    field, "the pod's spec has its own, which is the kubelet's to write; change it there", false));
        }
        return !taken;
    }

    private PlannedCgroup withCpu(PlannedCgroup cgroup, PlannedCgroup kubelets) {
        long limit = resources.limit(CPU).millis();
        // As in a container, the limit stands in for a missing request. A pod's weight is the kubelet's unless one is
        // stated.
        boolean stated = resources.requests().containsKey(CPU);
        long request = stated || isPod ? resources.request(CPU).millis() : limit;
        WeightCurve curve = context.config().cpu().quadraticContainerWeight() && !isPod
                ? WeightCurve.QUADRATIC
                : WeightCurve.LINEAR;
        PlannedCgroup weighed = request > 0 && isFree(Setting.CPU_WEIGHT, "requests.cpu", kubelets)
                ? cgroup.withWeight(request, curve, stated ? "the cpu request" : "no cpu request, so the cpu limit")
                : cgroup;
        return limit > 0 && isFree(Setting.CPU_QUOTA, "limits.cpu", kubelets)
                ? withQuota(
                        weighed, limit, context.config().cpu().cfsQuotaPeriod().toNanos() / 1000)
                : weighed;
    }

    private static PlannedCgroup withQuota(PlannedCgroup cgroup, long limitMillis, long periodMicros) {
        Limit quota = Limit.of(Amounts.scale(limitMillis, periodMicros, 1000));
        return cgroup.with(
                Setting.CPU_QUOTA,
                old -> old.withCpuPeriodMicros(periodMicros).withCpuQuotaMicros(quota),
                "the cpu limit: " + Amounts.cpu(limitMillis) + " of each "
                        + GoDuration.format(Duration.ofNanos(periodMicros * 1000)));
    }

    private PlannedCgroup withMemory(PlannedCgroup cgroup, PlannedCgroup kubelets) {
        long request = resources.request(MEMORY).value();
        long limit = resources.limit(MEMORY).value();
        // Not memory.min, which a kubelet may rewrite, and which can make the kernel kill another workload.
        PlannedCgroup reserved = request > 0 && version.protectsMemory()
                ? cgroup.with(
                        Setting.MEMORY_LOW,
                        old -> old.withMemoryLow(new Bytes(request)),
                        "the memory request: " + Amounts.memory(request))
                : cgroup;
        if (limit == 0 || !isFree(Setting.MEMORY_MAX, "limits.memory", kubelets)) {
            return reserved;
        }
        PlannedCgroup limited = reserved.withMemoryMax(limit, "the memory limit");
        // On v1 the owner's limit on memory and swap together would also keep the memory limit from rising.
        boolean swapMatters =
                version == CgroupVersion.V1 || context.node().hardware().swap().value() > 0;
        return swapMatters && !isPod
                ? limited.with(
                        Setting.SWAP_MAX, old -> old.withSwapMax(Limit.of(0)), "no swap, so that a memory limit holds")
                : limited;
    }

    /** Whoever may annotate a pod must not get past the kubelet's podPidsLimit. */
    private PlannedCgroup withPids(PlannedCgroup cgroup) {
        return annotation(Setting.PIDS_MAX)
                .map(it -> {
                    Limit asked = new Limit(it.pids());
                    Limit allowed = isOfPolicy(PodAnnotations.PIDS)
                            ? asked
                            : asked.min(owners.apply(target.cgroup()).pidsMax());
                    return cgroup.with(
                            Setting.PIDS_MAX,
                            old -> old.withPidsMax(allowed),
                            allowed.equals(asked)
                                    ? PodAnnotations.PIDS
                                    : "the kubelet's podPidsLimit, which caps the " + asked + " of "
                                            + PodAnnotations.PIDS);
                })
                .orElse(cgroup);
    }

    private PlannedCgroup withOomKill(PlannedCgroup cgroup) {
        Optional<Boolean> killsAll = annotation(Setting.OOM_GROUP)
                .flatMap(PodAnnotations::oomKill)
                .map(PodAnnotations.OomKill.CONTAINER::equals);
        if (version.killsGroupsOnOom()) {
            return killsAll.map(all ->
                            cgroup.with(Setting.OOM_GROUP, old -> old.withOomGroup(all), PodAnnotations.OOM_KILL))
                    .orElse(cgroup);
        }
        if (killsAll.orElse(false)) {
            refuse(PodAnnotations.OOM_KILL, "cgroup v1 kills only one process");
        }
        return cgroup;
    }

    private IoLimits io() {
        IoLimits io = annotation(Setting.IO_MAX)
                .map(it -> IoLimits.of(it.io(), List.of(), context.disks()))
                .orElse(IoLimits.NONE);
        if (!io.refusals().isEmpty()) {
            unchanged.add(Setting.IO_MAX);
            refuse(PodAnnotations.IO, io.refusals().get(0).cause());
            return IoLimits.NONE;
        }
        if (!io.byDisk().isEmpty() && !isPod && !version.limitsIoOfDescendants() && Slices.isSlice(target.cgroup())) {
            refuse(
                    PodAnnotations.IO,
                    "on cgroup v1 a slice's IO limit does not apply to the units in it; select those");
            return IoLimits.NONE;
        }
        return io;
    }

    private long cpuLimitMillis(Target.Inner inner) {
        return target.spec()
                .flatMap(pod -> inner.container()
                        .flatMap(pod.spec()::container)
                        .map(container -> container
                                .resources()
                                .limits()
                                .getOrDefault(CPU, pod.spec().resources().limit(CPU))
                                .millis()))
                .orElse(0L);
    }

    /**
     * The kernel refuses a quota below the burst. So while a resize is under way the burst follows the lower of the
     * spec's limit and the one in force, which lets the kubelet's write through.
     */
    private PlannedCgroup withBurst(PlannedCgroup cgroup, CgroupPath path, long specMillis, Optional<Integer> percent) {
        boolean ownQuota = cgroup.reasons().containsKey(Setting.CPU_QUOTA);
        if (percent.isEmpty() || (!ownQuota && specMillis == 0)) {
            return cgroup;
        }
        CgroupSettings limited = ownQuota ? cgroup.settings() : owners.apply(path);
        long quota = Math.min(
                limited.cpuQuotaMicros().orElse(0),
                ownQuota ? Long.MAX_VALUE : Amounts.scale(specMillis, limited.cpuPeriodMicros(), 1000));
        return quota == 0
                ? cgroup
                : cgroup.with(
                        Setting.CPU_BURST,
                        old -> old.taking(Set.of(Setting.CPU_QUOTA), limited)
                                .withCpuBurstMicros(Amounts.scale(quota, percent.get(), 100)),
                        PodAnnotations.CPU_BURST + ": " + percent.get() + "% of the quota");
    }

    private boolean isOfPolicy(String key) {
        return policy.filter(it -> it.annotations().containsKey(key)).isPresent();
    }

    private Map<String, String> podsAnnotations() {
        return target.spec()
                .filter(any -> target.refusal().isEmpty())
                .map(pod -> pod.metadata().annotations())
                .orElse(Map.of());
    }

    /** The policy's, or else the pod's own, which no reader has checked. */
    private Optional<PodAnnotations> annotation(Setting setting) {
        String key = PodAnnotations.keyOf(setting).orElseThrow();
        Optional<String> text = policy.map(it -> it.annotations().get(key));
        if (text.isEmpty() && context.enforcedAnnotations().contains(key)) {
            text = Optional.ofNullable(podsAnnotations().get(key));
            text.ifPresent(it -> setBy.put(setting, "annotation " + key + ": " + it));
        }
        try {
            return text.map(it -> PodAnnotations.of(Map.of(key, it)));
        } catch (IllegalArgumentException invalid) {
            unchanged.add(setting);
            refuse(key, String.valueOf(invalid.getMessage()));
            return Optional.empty();
        }
    }

    private void refuseOtherAnnotations() {
        Set<String> enforced = new TreeSet<>(context.enforcedAnnotations());
        if (context.config().observing().enforceAnnotations()) {
            podsAnnotations().keySet().stream()
                    .filter(key -> key.startsWith("cglet/") && !enforced.contains(key))
                    .forEach(key -> refuse(key, "beside a kubelet, cglet acts only on " + String.join(", ", enforced)));
        }
    }

    private void refuseAdjustments(AdjustmentAnnotations asked) {
        boolean inContainer = context.config().observing().hostRoot().getNameCount() > 0;
        Map<String, Boolean> throttles = new TreeMap<>();
        asked.memoryCeilingBytes().ifPresent(any -> throttles.put(AdjustmentAnnotations.MEMORY_CEILING, true));
        if (!asked.protect().isEmpty()) {
            throttles.put(AdjustmentAnnotations.PROTECT, true);
        }
        if (asked.reclaim()) {
            throttles.put(AdjustmentAnnotations.RECLAIM, false);
        }
        throttles.forEach((key, throttling) -> {
            if (version != CgroupVersion.V2) {
                refuse(key, "it needs cgroup v2");
            } else if (throttling && inContainer) {
                refuse(
                        key,
                        "nothing could take its throttles off if this agent's container ended; run the agent as a service");
            }
        });
    }

    private void refuse(String annotation, String cause) {
        refusals.add(new TargetPlan.Refusal(annotation, cause, !isOfPolicy(annotation)));
    }
}

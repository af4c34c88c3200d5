package io.cglet.agent.policy.resources;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One change that cglet has made to a workload's values for what it measured. These are stored with it, as they stand. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(Adjustment.Resize.class),
    @JsonSubTypes.Type(Adjustment.StartupCpu.class),
    @JsonSubTypes.Type(Adjustment.MemoryLimit.class),
    @JsonSubTypes.Type(Adjustment.MemoryHigh.class),
    @JsonSubTypes.Type(Adjustment.Swap.class),
    @JsonSubTypes.Type(Adjustment.Reclaimed.class),
    @JsonSubTypes.Type(Adjustment.HeldCpu.class),
    @JsonSubTypes.Type(Adjustment.HeldIo.class),
    @JsonSubTypes.Type(Adjustment.HeldMemory.class)
})
public sealed interface Adjustment {
    /** What it is about. A pod has one adjustment of a class for each: a container, or the pod that it is held back for. */
    String about();

    /** A sentence for events, {@code explain} and the value's reason. It begins with the annotation. */
    String describe();

    /** One cgroup with this on top. {@code limits} are those of what it is about, without it. */
    default PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
        return cgroup;
    }

    /** A hold is on the pod's cgroup, and the others are on a container's. A raised limit needs room in the pod's too. */
    default PodPlan applyTo(PodPlan plan) {
        UnaryOperator<PlannedCgroup> change = it -> applyTo(it, limitsOf(about(), plan));
        PodPlan inner = this instanceof Held ? plan : plan.withContainer(about(), change);
        return this instanceof Held || !raises(plan).equals(Amounts.NONE) ? inner.withCgroup(change) : inner;
    }

    /** How far it takes the limits beyond these. */
    default Amounts raises(Amounts limits) {
        return Amounts.NONE;
    }

    default Amounts raises(PodPlan plan) {
        return raises(limitsOf(about(), plan));
    }

    /** One that slows a workload down. It must not outlast the agent, and no later agent takes it over. */
    sealed interface Throttle extends Adjustment {}

    /** One that holds a pod back for another, which {@link #about} names. */
    sealed interface Held extends Throttle {}

    /** The plan with each of these on top. Throttles come last, since they follow from the limits. */
    static PodPlan applyAll(List<Adjustment> all, PodPlan plan) {
        PodPlan adjusted = plan;
        for (Adjustment each : all.stream()
                .sorted(Comparator.comparing(Throttle.class::isInstance))
                .toList()) {
            adjusted = each.applyTo(adjusted);
        }
        return adjusted;
    }

    /** Those that stay through an edit. A memory limit that fell back to the manifest's could kill before it is raised again. */
    static List<Adjustment> afterEdit(List<Adjustment> all, AdjustmentAnnotations asked) {
        return all.stream()
                .filter(it -> asked.memoryCeilingBytes().isPresent()
                        && (it instanceof MemoryLimit || it instanceof MemoryHigh))
                .toList();
    }

    /** The pod with the requests and limits that {@link Resize} gives it. */
    static Pod resized(Pod pod, List<Adjustment> all) {
        List<Resize> resizes = all.stream()
                .filter(Resize.class::isInstance)
                .map(Resize.class::cast)
                .toList();
        if (resizes.isEmpty()) {
            return pod;
        }
        ObjectNode document = pod.document();
        Stream.of("/spec/initContainers", "/spec/containers")
                .flatMap(list -> document.at(list).valueStream())
                .forEach(container -> resizes.stream()
                        .filter(it -> it.about().equals(container.path("name").asText()))
                        .forEach(it -> {
                            put(container.withObject("/resources/requests"), it.requests());
                            put(container.withObject("/resources/limits"), it.limits());
                        }));
        return Pod.of(document);
    }

    private static void put(ObjectNode side, Amounts amounts) {
        if (amounts.cpuMillis() > 0) {
            side.put(ResourceRequirements.CPU, Amounts.cpu(amounts.cpuMillis()));
        }
        if (amounts.memoryBytes() > 0) {
            side.put(ResourceRequirements.MEMORY, Amounts.memory(amounts.memoryBytes()));
        }
    }

    private static Amounts limitsOf(String container, PodPlan plan) {
        return plan.container(container).map(ContainerPlan::limits).orElse(Amounts.NONE);
    }

    /** Other requests and limits for a container. They count against the node, so the plan is made from {@link #resized}. */
    record Resize(String about, Amounts requests, Amounts limits) implements Adjustment {
        @Override
        public String describe() {
            return AdjustmentAnnotations.AUTOSIZE + " gives " + about + " the requests " + requests.describe()
                    + (limits.equals(Amounts.NONE) ? "" : " and the limits " + limits.describe());
        }
    }

    record StartupCpu(String about, int attempt, long millis) implements Adjustment {
        @Override
        public String describe() {
            return AdjustmentAnnotations.STARTUP_CPU + " raises the cpu limit of " + about + " to "
                    + Amounts.cpu(millis) + " while it starts";
        }

        @Override
        public Amounts raises(Amounts limits) {
            return new Amounts(Math.max(0, millis - limits.cpuMillis()), 0);
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.withQuotaRaised(raises(limits).cpuMillis(), describe());
        }
    }

    record MemoryLimit(String about, int attempt, long bytes) implements Adjustment {
        @Override
        public String describe() {
            return AdjustmentAnnotations.MEMORY_CEILING + " sets the memory limit of " + about + " to "
                    + Amounts.memory(bytes);
        }

        @Override
        public Amounts raises(Amounts limits) {
            return new Amounts(0, Math.max(0, bytes - limits.memoryBytes()));
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.withMemoryRaised(raises(limits).memoryBytes(), describe());
        }
    }

    /** Has the kernel slow a container down before its limit, and tell cglet, which then has time to raise that. */
    record MemoryHigh(String about) implements Throttle {
        /** An eighth takes a process some 20 s for each 100Mi of the limit; see calculate_high_delay in mm/memcontrol.c. */
        public static long below(long limitBytes) {
            return limitBytes - limitBytes / 8;
        }

        @Override
        public String describe() {
            return AdjustmentAnnotations.MEMORY_CEILING + " is told when " + about + " reaches 7/8 of its memory limit";
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.with(
                    Setting.MEMORY_HIGH,
                    old -> old.withMemoryHigh(Limit.of(below(old.memoryMax().orElse(Long.MAX_VALUE)))),
                    describe());
        }
    }

    /** Without swap only page cache could be reclaimed. As much as the limit, so that a leak still ends. */
    record Swap(String about) implements Adjustment {
        @Override
        public String describe() {
            return AdjustmentAnnotations.RECLAIM + " lets " + about + " use swap, up to its memory limit";
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.with(Setting.SWAP_MAX, old -> old.withSwapMax(old.memoryMax()), describe());
        }
    }

    /** It changes no value, and is kept to be shown. */
    record Reclaimed(String about, long bytes) implements Adjustment {
        @Override
        public String describe() {
            return AdjustmentAnnotations.RECLAIM + " has taken back " + (bytes >> 20) + "Mi of cold memory from "
                    + about;
        }
    }

    record HeldCpu(String about, long millis) implements Held {
        @Override
        public String describe() {
            return AdjustmentAnnotations.PROTECT + " of " + about + " holds it to " + Amounts.cpu(millis) + " of cpu";
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.withWeight(0, WeightCurve.LINEAR, describe())
                    .with(
                            Setting.CPU_QUOTA,
                            old -> old.withCpuQuotaMicros(
                                    old.cpuQuotaMicros().min(Limit.of(millis * old.cpuPeriodMicros() / 1000))),
                            describe());
        }
    }

    /** Each rate is for reading and for writing. */
    record DiskRate(BlockDevice disk, long bytesPerSecond, long iops) {}

    record HeldIo(String about, List<DiskRate> disks) implements Held {
        @Override
        public String describe() {
            return AdjustmentAnnotations.PROTECT + " of " + about + " holds it to "
                    + disks.stream()
                            .map(it -> (it.bytesPerSecond() >> 10) + "Ki/s and " + it.iops() + " IOPS on disk "
                                    + it.disk())
                            .collect(Collectors.joining(", "));
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            Map<BlockDevice, IoLimit> held = new HashMap<>(cgroup.settings().ioLimits());
            for (DiskRate rate : disks) {
                IoLimit own = held.getOrDefault(rate.disk(), IoLimit.UNLIMITED);
                Limit bytes = Limit.of(rate.bytesPerSecond());
                Limit iops = Limit.of(rate.iops());
                held.put(
                        rate.disk(),
                        new IoLimit(
                                own.rbps().min(bytes),
                                own.wbps().min(bytes),
                                own.riops().min(iops),
                                own.wiops().min(iops)));
            }
            return cgroup.with(Setting.IO_MAX, old -> old.withIoLimits(held), describe());
        }
    }

    record HeldMemory(String about, long bytes) implements Held {
        @Override
        public String describe() {
            return AdjustmentAnnotations.PROTECT + " of " + about + " holds it to " + (bytes >> 20) + "Mi of memory";
        }

        @Override
        public PlannedCgroup applyTo(PlannedCgroup cgroup, Amounts limits) {
            return cgroup.with(
                    Setting.MEMORY_HIGH,
                    old -> old.withMemoryHigh(old.memoryHigh().min(Limit.of(bytes))),
                    describe());
        }
    }
}

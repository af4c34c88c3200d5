package io.cglet.agent.inspect;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * What a cgroup's files should hold.
 *
 * @param source for people
 * @param checked the settings that the source decides. A kubelet leaves the others to the runtime, or to nobody
 * @param anyCurve whether the runtime chooses how shares become a weight
 * @param setBy the policy or the annotation, for the settings that cglet holds in another owner's cgroup
 */
record ExpectedValues(
        PlannedCgroup plan,
        String source,
        Optional<Pod> pod,
        Set<Setting> checked,
        boolean anyCurve,
        Map<Setting, String> setBy) {
    private static final Set<Setting> FROM_RESOURCES =
            Set.of(Setting.CPU_WEIGHT, Setting.CPU_QUOTA, Setting.MEMORY_MAX);

    /** From the spec of the pod that the cgroup is, or is a container of. */
    static Optional<ExpectedValues> ofSpec(
            CgroupIdentity identity, SpecSource source, ResourcePlanner planner, Optional<PodState> state) {
        PodPlan plan = state.map(it -> it.layered(planner.planPod(it.resizedPod())))
                .orElseGet(() -> planner.planPod(source.pod()));
        boolean ours = identity.manager() == CgroupIdentity.Manager.CGLET;
        Optional<PlannedCgroup> cgroup = switch (identity.kind()) {
            case POD -> Optional.of(plan.cgroup());
            case CONTAINER -> plan.container(identity.name()).map(ContainerPlan::cgroup);
            default -> Optional.empty();
        };
        return cgroup.map(it -> new ExpectedValues(
                it,
                source.origin(),
                Optional.of(source.pod()),
                ours ? EnumSet.allOf(Setting.class) : FROM_RESOURCES,
                identity.kind() == CgroupIdentity.Kind.CONTAINER
                        && !(ours && source.pod().spec().asksForHostRuntime()),
                Map.of()));
    }

    static ExpectedValues ofRuntime(RuntimeResources asked) {
        CgroupSettings settings = asked.settings();
        String said = "the kubelet asked the runtime for ";
        String request = Units.millicores(RuntimeResources.requestMillis(asked.cpuShares()));
        String cpuLimit = Units.millicores(asked.quotaMicros() * 1000 / settings.cpuPeriodMicros());
        String memoryLimit = Units.bytes(asked.memoryBytes());
        Map<Setting, String> reasons = Map.of(
                Setting.CPU_WEIGHT, said + settings.cpuShares().value() + " shares, as for a request of " + request,
                Setting.CPU_QUOTA, said + (asked.quotaMicros() > 0 ? "a limit of " + cpuLimit : "no limit"),
                Setting.MEMORY_MAX, said + (asked.memoryBytes() > 0 ? "a limit of " + memoryLimit : "no limit"));
        return new ExpectedValues(
                new PlannedCgroup(settings, reasons),
                "the runtime's record",
                Optional.empty(),
                FROM_RESOURCES,
                true,
                Map.of());
    }

    /** What cglet holds in another owner's cgroup, on top of what that owner wants there. */
    static ExpectedValues ofRecord(
            TargetRecord record, Optional<ExpectedValues> owners, CgroupVersion version, Bytes pageSize) {
        Map<Setting, String> reasons =
                new HashMap<>(owners.map(it -> it.plan().reasons()).orElse(Map.of()));
        Map<Setting, String> setBy = new HashMap<>();
        Set<Setting> checked = new HashSet<>(owners.map(ExpectedValues::checked).orElse(Set.of()));
        record.settings().forEach((setting, held) -> {
            reasons.put(setting, held.reason() + before(held));
            setBy.put(setting, held.setBy());
            checked.add(setting);
        });
        CgroupSettings settings = owners.map(it -> it.plan().settings())
                .orElse(CgroupSettings.DEFAULTS)
                .taking(setBy.keySet(), version.parse(record.plannedFiles(), pageSize));
        String source = record.policy()
                .map(ResourcePolicy::describe)
                .or(() -> owners.map(ExpectedValues::source))
                .orElse("its pod's annotations");
        return new ExpectedValues(
                new PlannedCgroup(settings, reasons),
                source,
                owners.flatMap(ExpectedValues::pod),
                checked,
                owners.filter(ExpectedValues::anyCurve).isPresent(),
                setBy);
    }

    private static String before(TargetRecord.Held held) {
        return held.original().isEmpty()
                ? ""
                : "; it was " + String.join(", ", held.original().values()).replace("\n", ", ");
    }

    /** Of the curves that the runtime may have used, the one that gives what is written. */
    ExpectedValues fitting(List<ControlValue> written, CgroupVersion version, Bytes pageSize) {
        CgroupSettings quadratic = plan.settings().withCpuShares(plan.settings().cpuShares(), WeightCurve.QUADRATIC);
        boolean fits = anyCurve
                && version.render(quadratic, pageSize).stream()
                        .filter(value -> value.setting() == Setting.CPU_WEIGHT)
                        .anyMatch(written::contains);
        return fits
                ? new ExpectedValues(new PlannedCgroup(quadratic, plan.reasons()), source, pod, checked, true, setBy)
                : this;
    }

    Optional<String> formula(Setting setting, CgroupVersion version) {
        CgroupSettings settings = plan.settings();
        String arithmetic = setting != Setting.CPU_WEIGHT
                        || setBy.containsKey(setting)
                        || version == CgroupVersion.V1
                        || settings.cpuShares().equals(CpuShares.MIN)
                ? ""
                : settings.weightCurve() == WeightCurve.LINEAR
                        ? "; weight = 1 + (" + settings.cpuShares().value() + " - 2) * 9999 / 262142"
                        : "; weight = 10^((L^2 + 125L - 126) / 612), L = log2(shares)";
        return Optional.ofNullable(plan.reasons().get(setting)).map(reason -> reason + arithmetic);
    }

    /** The manifest's field with its value, such as {@code resources.limits.cpu: 500m}. */
    Optional<String> field(Setting setting, CgroupIdentity identity) {
        if (setBy.containsKey(setting)) {
            return Optional.of(setBy.get(setting));
        }
        return pod.flatMap(spec -> switch (setting) {
            case CPU_WEIGHT -> resource(spec, identity, "requests", ResourceRequirements.CPU);
            case CPU_QUOTA -> resource(spec, identity, "limits", ResourceRequirements.CPU);
            case MEMORY_MAX -> resource(spec, identity, "limits", ResourceRequirements.MEMORY);
            case MEMORY_HIGH ->
                annotation(spec, AdjustmentAnnotations.MEMORY_CEILING)
                        .or(() -> resource(spec, identity, "requests", ResourceRequirements.MEMORY));
            case MEMORY_MIN, MEMORY_LOW -> resource(spec, identity, "requests", ResourceRequirements.MEMORY);
            default -> PodAnnotations.keyOf(setting).flatMap(key -> annotation(spec, key));
        });
    }

    private static Optional<String> resource(Pod pod, CgroupIdentity identity, String side, String resource) {
        Function<ResourceRequirements, Optional<Quantity>> amount =
                it -> Optional.ofNullable((side.equals("limits") ? it.limits() : it.requests()).get(resource));
        String field = "resources." + side + "." + resource + ": ";
        Optional<String> ofPod = amount.apply(pod.spec().resources()).map(it -> "spec." + field + it);
        if (identity.container().isPresent()) {
            return pod.spec()
                    .container(identity.container().get())
                    .flatMap(it -> amount.apply(it.resources()))
                    .map(it -> field + it)
                    .or(() -> ofPod.filter(it -> side.equals("limits")))
                    .or(() -> Optional.of(field + "not set"));
        }
        return ofPod.or(() -> Optional.of(field
                + pod.spec().allContainers().stream()
                        .map(it -> amount.apply(it.resources())
                                        .map(Quantity::toString)
                                        .orElse("not set") + " in " + it.name())
                        .collect(Collectors.joining(", "))));
    }

    private static Optional<String> annotation(Pod pod, String key) {
        return Optional.ofNullable(pod.metadata().annotations().get(key))
                .map(value -> "annotation " + key + ": " + value);
    }
}

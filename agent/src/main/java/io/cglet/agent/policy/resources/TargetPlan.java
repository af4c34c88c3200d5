package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * What a target's cgroups should hold. Only the settings that have a reason are cglet's to write.
 *
 * @param cgroups parents first
 * @param setBy the policy or the annotation that asks for each setting
 * @param unchanged settings whose new value is invalid, so that the one in force stays
 * @param kubelets the settings of a pod's cgroup that its spec decides, with the kubelet's values
 */
public record TargetPlan(
        Map<CgroupPath, PlannedCgroup> cgroups,
        Map<Setting, String> setBy,
        Set<Setting> unchanged,
        PlannedCgroup kubelets,
        List<Refusal> refusals) {
    /**
     * A field that is not in force.
     *
     * @param ofPod whether it is the pod's own annotation, and not the policy's
     */
    public record Refusal(String field, String cause, boolean ofPod) {
        @Override
        public String toString() {
            return field + " is not in force: " + cause;
        }
    }

    /** The policy's annotations that ask for adjustments, without those that are refused. */
    public AdjustmentAnnotations adjustmentsOf(ResourcePolicy policy) {
        Map<String, String> annotations = new TreeMap<>(policy.annotations());
        refusals.stream().filter(it -> !it.ofPod()).forEach(it -> annotations.remove(it.field()));
        return AdjustmentAnnotations.of(annotations);
    }

    public TargetPlan withEachCgroup(UnaryOperator<PlannedCgroup> change) {
        Map<CgroupPath, PlannedCgroup> changed = new LinkedHashMap<>(cgroups);
        changed.replaceAll((path, cgroup) -> change.apply(cgroup));
        return new TargetPlan(changed, setBy, unchanged, kubelets, refusals);
    }
}

package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import java.util.List;
import java.util.Map;
import java.util.Set;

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
}

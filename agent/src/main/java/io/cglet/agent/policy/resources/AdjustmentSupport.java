package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.cgroupfs.CgroupVersion;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The adjustments that cannot be honoured for a pod, whatever is measured. */
record AdjustmentSupport(PodSpec spec, QosClass qos, CgroupVersion version) {
    List<PodPlan.Refusal> refusals(AdjustmentAnnotations asked) {
        Map<String, Optional<String>> causes = new TreeMap<>();
        asked.startupCpu()
                .ifPresent(it -> causes.put(AdjustmentAnnotations.STARTUP_CPU, ofLimits(ResourceRequirements.CPU)));
        asked.memoryCeilingBytes()
                .ifPresent(it -> causes.put(
                        AdjustmentAnnotations.MEMORY_CEILING,
                        needsV2().or(() -> ofLimits(ResourceRequirements.MEMORY))));
        if (!asked.autosize().isEmpty()) {
            causes.put(
                    AdjustmentAnnotations.AUTOSIZE,
                    needsOwnResources().or(() -> ofAutosize(asked.autosize().keySet())));
        }
        if (!asked.protect().isEmpty()) {
            causes.put(AdjustmentAnnotations.PROTECT, needsV2());
        }
        if (asked.reclaim()) {
            causes.put(AdjustmentAnnotations.RECLAIM, needsV2());
        }
        return causes.entrySet().stream()
                .flatMap(it -> it.getValue().map(cause -> new PodPlan.Refusal(it.getKey(), cause)).stream())
                .toList();
    }

    private Optional<String> needsV2() {
        return Optional.of("it needs cgroup v2").filter(any -> version != CgroupVersion.V2);
    }

    private Optional<String> needsOwnResources() {
        boolean shared = !spec.resources().requests().isEmpty()
                || !spec.resources().limits().isEmpty();
        return Optional.of("it adjusts each container's resources; move those of the pod to its containers")
                .filter(any -> shared);
    }

    private Optional<String> ofLimits(String resource) {
        boolean none = spec.allContainers().stream()
                .allMatch(it -> it.resources().limit(resource).signum() == 0);
        return needsOwnResources()
                .or(() -> Optional.of("no container has a " + resource
                                + " limit to raise; give one a limit, or remove the annotation")
                        .filter(any -> none));
    }

    private Optional<String> ofAutosize(Set<String> resources) {
        if (qos == QosClass.BEST_EFFORT) {
            return Optional.of("a BestEffort pod cannot get requests in place; give it some to begin with");
        }
        return resources.stream()
                .filter(resource -> spec.allContainers().stream()
                        .anyMatch(it -> it.resizePolicy().get(resource) == Container.ResizePolicy.RESTART_CONTAINER))
                .findFirst()
                .map(resource -> "it restarts nothing, and a resizePolicy says that a change of " + resource
                        + " needs a restart");
    }
}

package io.cglet.agent.policy.resources;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.policy.targets.Target;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Set;

/**
 * One run of a target under one version of its policy, as the adjustments see it.
 *
 * @param id differs for another run or version
 * @param planned its outermost cgroup under the policy, as resized, with no other adjustment
 * @param owners what that cgroup would hold without cglet
 * @param offLimits the settings that are a kubelet's, or whose controller the cgroup lacks
 * @param asked the policy's annotations, or none if they cannot be honoured
 * @param adjustments those that have been written
 */
public record HeldTarget(
        long id,
        Target target,
        ResourcePolicy policy,
        Moment startedAt,
        PlannedCgroup planned,
        CgroupSettings owners,
        Set<Setting> offLimits,
        AdjustmentAnnotations asked,
        List<Adjustment> adjustments) {
    /** A pod of one container, named after the target, that has the policy's resources and annotations. */
    public Pod asPod() {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        ObjectNode metadata = document.putObject("metadata")
                .put("namespace", policy.key().namespace())
                .put("name", policy.key().name());
        policy.annotations().forEach(metadata.putObject("annotations")::put);
        ObjectNode resources = document.putObject("spec")
                .putArray("containers")
                .addObject()
                .put("name", target.name())
                .putObject("resources");
        policy.resources()
                .requests()
                .forEach((name, amount) ->
                        resources.withObjectProperty("requests").put(name, amount.toString()));
        policy.resources()
                .limits()
                .forEach(
                        (name, amount) -> resources.withObjectProperty("limits").put(name, amount.toString()));
        return Pod.of(document);
    }
}

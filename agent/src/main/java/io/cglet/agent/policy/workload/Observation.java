package io.cglet.agent.policy.workload;

import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.time.ZoneId;
import java.util.List;

/**
 * What a controller is told of the node.
 *
 * @param pods the workload's own, also those that are terminating
 * @param templateUsable whether a pod of the latest template is known to be admissible, and its images to be here
 * @param hostPods whether its pods are plain processes, and so share the machine's ports
 * @param mayForget whether the workload's state is on the disk as it stands, so that the pods which it has counted can go
 * @param finishedToKeep how many of a Job's finished pods stay, for their logs
 * @param zone the machine's
 */
public record Observation(
        List<PodState> pods,
        boolean templateUsable,
        boolean hostPods,
        boolean mayForget,
        int finishedToKeep,
        ZoneId zone,
        Moment at) {}

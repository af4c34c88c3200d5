package io.cglet.agent.source.file;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Termination;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The pods that an earlier agent left, as their sources gave them. They are read only if a source's own record is lost. */
interface StoredPods {
    Map<String, List<DesiredPod>> byOrigin() throws IOException;

    static StoredPods in(StateDir stateDir) {
        return () -> CheckpointFiles.peek(stateDir, reportedByTheStore -> {}).stream()
                .map(PodCheckpoints.Stored::pod)
                .filter(pod -> !pod.isOfCluster() && !pod.isTerminating(Termination.Cause.REMOVED))
                .collect(Collectors.toMap(pod -> pod.key(), pod -> pod.desired().given(), (one, other) -> one))
                .values()
                .stream()
                .collect(Collectors.groupingBy(DesiredPod::origin));
    }
}

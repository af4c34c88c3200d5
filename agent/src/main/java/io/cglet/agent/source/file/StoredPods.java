package io.cglet.agent.source.file;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.pods.PodFiles;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Ending;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The pods that an earlier agent left, as their sources gave them. They are read only if a source's own record is lost. */
interface StoredPods {
    Map<String, List<DesiredPod>> byOrigin() throws IOException;

    static StoredPods in(StateDir stateDir) {
        return () -> PodFiles.peek(stateDir, reportedByTheStore -> {}).stream()
                .map(PodStore.Stored::pod)
                .filter(pod -> !pod.isOfCluster() && !pod.isEnding(Ending.Cause.REMOVED))
                .collect(Collectors.toMap(pod -> pod.key(), pod -> pod.wish().given(), (one, other) -> one))
                .values()
                .stream()
                .collect(Collectors.groupingBy(DesiredPod::origin));
    }
}

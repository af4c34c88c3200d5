package io.cglet.agent.source.file;

import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The pods that an earlier agent left, as their sources gave them. They are read only if a source's own record is lost. */
public interface StoredPods {
    List<PodState> read() throws IOException;

    default Map<String, List<DesiredPod>> byOrigin() throws IOException {
        return read().stream()
                .filter(pod -> pod.source() == SourceKind.LOCAL && !pod.isRemoved())
                .collect(Collectors.toMap(PodState::key, pod -> pod.desired().given(), (one, other) -> one))
                .values()
                .stream()
                .collect(Collectors.groupingBy(DesiredPod::origin));
    }
}

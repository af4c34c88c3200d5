package io.cglet.agent.pods;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import java.io.IOException;
import java.util.List;

/** Where workloads are remembered between agents. Calls block, and what they wrote is on the disk when they return. */
public interface WorkloadCheckpoints {
    List<WorkloadState> load() throws IOException;

    void save(WorkloadState state) throws IOException;

    void delete(Workload.Id id) throws IOException;

    /** Puts all aside for a later daemon, so that a {@code run} in between neither uses nor removes them. */
    void retireAll() throws IOException;
}

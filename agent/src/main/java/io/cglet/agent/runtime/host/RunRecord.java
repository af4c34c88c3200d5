package io.cglet.agent.runtime.host;

import io.cglet.agent.runtime.ContainerId;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.time.Moment;

/**
 * What the next agent needs to take over a run. Stored as it stands.
 *
 * @param cgroup empty if the record was rebuilt under a simulated kernel, which had forgotten
 */
record RunRecord(
        ContainerId id,
        String revision,
        String bootId,
        Moment startedAt,
        ProcessId shim,
        ProcessId logger,
        ProcessId main,
        String cgroup,
        int oomScoreAdj,
        ProcessSpec process,
        TerminationMessage message) {
    /** Format 1 also held the variables. */
    static final int FORMAT = 2;
}

package io.cglet.agent.runtime.cri;

import io.cglet.agent.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * What the next agent needs to take over a run. Stored as it stands, from before the container starts.
 *
 * @param main known once it has started
 * @param end known once it has ended, and then the runtime need not keep the container
 */
record CriRunRecord(
        ContainerId id,
        String revision,
        String bootId,
        Moment startedAt,
        RuntimeIds ids,
        String podCgroup,
        String address,
        boolean messageFallsBackToLog,
        Optional<ProcessId> main,
        Optional<Run.End> end) {
    static final int FORMAT = 1;

    String criId() {
        return ids.bareId();
    }

    CgroupPath cgroup() {
        return CgroupPath.of(podCgroup).child(ids.cgroupName());
    }

    CriRunRecord started(Moment at, Optional<ProcessId> process) {
        return new CriRunRecord(id, revision, bootId, at, ids, podCgroup, address, messageFallsBackToLog, process, end);
    }

    CriRunRecord ended(Run.End last) {
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                podCgroup,
                address,
                messageFallsBackToLog,
                main,
                Optional.of(last));
    }
}

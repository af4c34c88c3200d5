package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * What the next agent needs to take over a run. Stored as it stands, from before the container starts.
 *
 * @param resources what the runtime was last told, if that is known
 * @param quadraticWeight whether the runtime has been seen to turn shares into a weight by the quadratic curve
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
        Optional<ContainerResources> resources,
        boolean quadraticWeight,
        Optional<ProcessId> main,
        Optional<Run.End> end) {
    static final int FORMAT = 1;

    /** With nothing of what only the runtime can tell. */
    static CriRunRecord of(
            PodContext pod, ContainerId id, String revision, RuntimeIds ids, String bootId, Moment startedAt) {
        boolean fallsBack = pod.pod()
                .spec()
                .container(id.container())
                .filter(it ->
                        it.terminationMessagePolicy() == Container.TerminationMessagePolicy.FALLBACK_TO_LOGS_ON_ERROR)
                .isPresent();
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                pod.cgroup().toString(),
                pod.node().address(),
                fallsBack,
                Optional.empty(),
                false,
                Optional.empty(),
                Optional.empty());
    }

    String criId() {
        return ids.bareId();
    }

    CgroupPath cgroup() {
        return CgroupPath.of(podCgroup).child(ids.cgroupName());
    }

    /** A sandbox on the machine's network has no address of its own. */
    CriRunRecord in(Sandbox sandbox) {
        String reached = sandbox.addresses().stream().findFirst().orElse(address);
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                podCgroup,
                reached,
                messageFallsBackToLog,
                resources,
                quadraticWeight,
                main,
                end);
    }

    CriRunRecord withResources(ContainerResources told) {
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                podCgroup,
                address,
                messageFallsBackToLog,
                Optional.of(told),
                quadraticWeight,
                main,
                end);
    }

    CriRunRecord withQuadraticWeight() {
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                podCgroup,
                address,
                messageFallsBackToLog,
                resources,
                true,
                main,
                end);
    }

    CriRunRecord started(Moment at, Optional<ProcessId> process) {
        return new CriRunRecord(
                id,
                revision,
                bootId,
                at,
                ids,
                podCgroup,
                address,
                messageFallsBackToLog,
                resources,
                quadraticWeight,
                process,
                end);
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
                resources,
                quadraticWeight,
                main,
                Optional.of(last));
    }
}

package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the next agent needs to take over a run. Stored as it stands, from before the container starts.
 *
 * @param hasStopSignal whether the manifest names the signal that stops it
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
        boolean hasStopSignal,
        Optional<ContainerResources> resources,
        boolean quadraticWeight,
        Optional<ProcessId> main,
        Optional<Run.End> end) {
    static final int FORMAT = 1;

    /** With nothing of what only the runtime can tell. */
    static CriRunRecord of(
            PodContext pod, ContainerId id, String revision, RuntimeIds ids, String bootId, Moment startedAt) {
        Optional<Container> spec = pod.pod().spec().container(id.container());
        boolean fallsBack = spec.filter(it ->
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
                spec.flatMap(it -> it.lifecycle().stopSignal()).isPresent(),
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
        return copy(ids, startedAt, reached, resources, quadraticWeight, main, end);
    }

    CriRunRecord withResources(ContainerResources told) {
        return copy(ids, startedAt, address, Optional.of(told), quadraticWeight, main, end);
    }

    /**
     * CRI carries shares, and the OCI runtime chooses the weight for them. Only the cgroup shows which curve it took, so
     * call this when the runtime has written these shares. Under systemd, crun has a second cgroup one level down.
     */
    CriRunRecord withObservedWeight(CpuShares shares, CgroupReader reader) {
        int quadratic = WeightCurve.QUADRATIC.weight(shares);
        boolean seen = reader.version() == CgroupVersion.V2
                && quadratic != WeightCurve.LINEAR.weight(shares)
                && Stream.of(cgroup().child("container"), cgroup())
                        .filter(reader::exists)
                        .findFirst()
                        .filter(leaf -> reader.cpuLimits(leaf).weight().orElse(0) == quadratic)
                        .isPresent();
        return copy(ids, startedAt, address, resources, quadraticWeight || seen, main, end);
    }

    CriRunRecord started(Moment at, Optional<ProcessId> process) {
        return copy(ids, at, address, resources, quadraticWeight, process, end);
    }

    CriRunRecord runningAs(RuntimeIds.User user) {
        return copy(ids.runningAs(user), startedAt, address, resources, quadraticWeight, main, end);
    }

    CriRunRecord ended(Run.End last) {
        return copy(ids, startedAt, address, resources, quadraticWeight, main, Optional.of(last));
    }

    /** Takes the components that change in the life of a run. */
    private CriRunRecord copy(
            RuntimeIds ids,
            Moment startedAt,
            String address,
            Optional<ContainerResources> resources,
            boolean quadraticWeight,
            Optional<ProcessId> main,
            Optional<Run.End> end) {
        return new CriRunRecord(
                id,
                revision,
                bootId,
                startedAt,
                ids,
                podCgroup,
                address,
                messageFallsBackToLog,
                hasStopSignal,
                resources,
                quadraticWeight,
                main,
                end);
    }
}

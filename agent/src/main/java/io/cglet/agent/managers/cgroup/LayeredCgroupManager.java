package io.cglet.agent.managers.cgroup;

import io.cglet.agent.pods.CgroupLayer;
import io.cglet.agent.pods.CgroupManager;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodCgroups;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The one manager of cgroup values: it keeps those of the pods, with every layer applied, and those above them. */
public final class LayeredCgroupManager implements CgroupManager {
    /** What the cgroups of all pods have in common. */
    record Shared(
            Dependencies deps,
            PodStore store,
            QosCgroupManager qos,
            List<CgroupLayer> layers,
            OomRecorder kills,
            PidsHits pidsHits,
            CgroupReader usage) {}

    private final Shared shared;

    /** The layers lie on the manifest's values in this order. */
    public LayeredCgroupManager(
            Dependencies deps, PodStore store, List<CgroupLayer> layers, OomRecorder kills, CgroupReader reader)
            throws IOException {
        QosCgroupManager qos = new QosCgroupManager(deps, store);
        PidsHits pidsHits = new PidsHits(deps, reader);
        shared = new Shared(
                deps, store, qos, layers, kills, pidsHits, deps.cgroups().reader());
    }

    @Override
    public PodCgroups forPod(PodEntry entry) {
        return new ManagedPodCgroups(shared, entry);
    }

    @Override
    public Optional<Moment> syncNode(Moment now) {
        return shared.qos().keep(now);
    }
}

package io.cglet.agent.managers.cpu;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.CgroupLayer;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodIndex;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.numa.TopologyManager;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Keeps the exclusive CPUs and the memory nodes of the pods in line with the policies, and the other CPUs shared. */
public final class CpuManager implements ResourceManager, CgroupLayer {
    private final Dependencies deps;
    private final PodStore store;
    private final PodIndex<PodEntry> candidates;
    private IdSet shared = IdSet.EMPTY;

    public CpuManager(Dependencies deps, PodStore store) {
        this.deps = deps;
        this.store = store;
        candidates = store.select(entry -> entry.holdsResources() && mayHavePins(entry));
    }

    private boolean mayHavePins(PodEntry entry) {
        return !entry.state().assignment().equals(Assignment.NONE)
                || (store.config().needsTopology() && entry.plan().qosClass() == QosClass.GUARANTEED);
    }

    @Override
    public void allocate() {
        revise();
        IdSet before = shared;
        shared = store.totals().node().sharedCpus();
        if (!shared.equals(before)) {
            store.all().forEach(store::wake);
        }
    }

    /** Exclusive CPUs leave every other container before their owner starts. */
    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
        if (entry.state().pins().containsKey(container)) {
            for (PodEntry other : store.all()) {
                Optional<String> trouble = other.cgroups().applyCpusets(deps.now());
                if (trouble.isPresent()) {
                    return CompletableFuture.failedFuture(new NotReady(
                            "CreateContainerError",
                            "pod " + other.state().key() + " has not left its CPUs: " + trouble.get()));
                }
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public PodPlan apply(PodEntry entry, PodPlan below) {
        return below.placed(entry.state().assignment(), entry.holdsResources() ? shared : IdSet.EMPTY);
    }

    /** Pods keep what the policy still allows. One that cannot have what it is due shares, and is tried again. */
    private void revise() {
        TopologyManager settled = store.emptyNode().topologyManager();
        List<PodEntry> lacking = new ArrayList<>();
        for (PodEntry entry : candidates.values()) {
            Pod pod = entry.pod();
            assign(entry, settled.stillValid(pod, entry.state().assignment()));
            settled.count(pod, entry.state().assignment());
            if (!settled.isComplete(pod, entry.state().assignment())) {
                lacking.add(entry);
            }
        }
        for (PodEntry entry : lacking) {
            NodeInfo others = store.totals().node().without(entry.podInfo());
            try {
                assign(
                        entry,
                        others.topologyManager()
                                .assign(entry.pod(), entry.state().assignment()));
            } catch (PinningException e) {
                StatusReason why = e.statusReason();
                if (entry.isFirstWarning(why.reason())) {
                    entry.warning(why.reason(), "It goes on sharing, under its limits: " + why.message());
                }
            }
        }
    }

    private void assign(PodEntry entry, Assignment assignment) {
        store.update(entry, state -> state.withAssignment(assignment));
    }
}

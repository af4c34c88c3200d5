package io.cglet.agent.pods;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.cpu.CpuPool;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Keeps the exclusive CPUs of the pods that are on the node in line with the policy, and the rest shared. */
final class CpuManager {
    private final Dependencies deps;
    private final PodStore store;
    private final PodIndex<PodEntry> candidates;
    private IdSet shared = IdSet.EMPTY;

    CpuManager(Dependencies deps, PodStore store) {
        this.deps = deps;
        this.store = store;
        candidates = store.select(entry -> entry.counted && mayHavePins(entry));
    }

    private boolean mayHavePins(PodEntry entry) {
        return !entry.state.pins().isEmpty()
                || (store.policy.config().cpuManager().pins() && entry.plan.qosClass() == QosClass.GUARANTEED);
    }

    /** Pods keep what the policy still allows. One that cannot have what it is due shares, and is tried again. */
    void revise() {
        CpuPool settled = store.emptyNode().cpus();
        List<PodEntry> lacking = new ArrayList<>();
        for (PodEntry entry : candidates.values()) {
            Pod pod = entry.state.pod();
            pin(entry, settled.stillValid(pod, entry.state.pins()));
            settled.count(pod, entry.state.pins());
            if (entry.state.pins().size() < settled.due(pod).size()) {
                lacking.add(entry);
            }
        }
        for (PodEntry entry : lacking) {
            NodeInfo others = store.totals.node();
            others.release(entry.podInfo());
            try {
                pin(entry, others.cpus().assign(entry.state.pod(), entry.state.pins()));
            } catch (PinningException e) {
                if (entry.warned.add(e.statusReason().reason())) {
                    String message = "It goes on sharing CPUs, under its quota: "
                            + e.statusReason().message();
                    deps.events().warning(entry.subject(), e.statusReason().reason(), message);
                }
            }
        }
    }

    /** Tells pods which CPUs are left to share: all if that has changed, or else those that may be new to the node. */
    void share(Collection<PodEntry> newcomers) {
        IdSet before = shared;
        shared = store.totals.node().sharedCpus();
        for (PodEntry entry : shared.equals(before) ? newcomers : store.all()) {
            if (entry.counted && !shared.equals(entry.sharedCpus)) {
                entry.sharedCpus = shared;
                store.wake(entry);
            }
        }
    }

    private void pin(PodEntry entry, Map<String, Cpuset> pins) {
        if (!pins.equals(entry.state.pins())) {
            entry.state = entry.state.withPins(pins);
            store.wake(entry);
        }
    }
}

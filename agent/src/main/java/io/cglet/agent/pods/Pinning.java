package io.cglet.agent.pods;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.Room;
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
final class Pinning {
    private final Surroundings world;
    private final PodTable table;
    private final PodIndex<PodEntry> candidates;
    private IdSet shared = IdSet.EMPTY;

    Pinning(Surroundings world, PodTable table) {
        this.world = world;
        this.table = table;
        candidates = table.select(entry -> entry.counted && mayHavePins(entry));
    }

    private boolean mayHavePins(PodEntry entry) {
        return !entry.state.pins().isEmpty()
                || (table.policy.config().cpuManager().pins() && entry.plan.qosClass() == QosClass.GUARANTEED);
    }

    /** Pods keep what the policy still allows. One that cannot have what it is due shares, and is tried again. */
    void revise() {
        CpuPool settled = table.emptyRoom().cpus();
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
            Room others = table.holdings.room();
            others.release(entry.tenant());
            try {
                pin(entry, others.cpus().assign(entry.state.pod(), entry.state.pins()));
            } catch (PinningException e) {
                if (entry.warned.add(e.obstacle().reason())) {
                    String message = "It goes on sharing CPUs, under its quota: "
                            + e.obstacle().message();
                    world.events().warning(entry.subject(), e.obstacle().reason(), message);
                }
            }
        }
    }

    /** Tells pods which CPUs are left to share: all if that has changed, or else those that may be new to the node. */
    void share(Collection<PodEntry> newcomers) {
        IdSet before = shared;
        shared = table.holdings.room().sharedCpus();
        for (PodEntry entry : shared.equals(before) ? newcomers : table.all()) {
            if (entry.counted && !shared.equals(entry.sharedCpus)) {
                entry.sharedCpus = shared;
                table.wake(entry);
            }
        }
    }

    private void pin(PodEntry entry, Map<String, Cpuset> pins) {
        if (!pins.equals(entry.state.pins())) {
            entry.state = entry.state.withPins(pins);
            table.wake(entry);
        }
    }
}

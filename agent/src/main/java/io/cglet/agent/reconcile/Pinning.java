package io.cglet.agent.reconcile;

import io.cglet.agent.api.Pod;
import io.cglet.agent.pinning.CpuPool;
import io.cglet.agent.pinning.PinningException;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Keeps the exclusive CPUs of the pods that are on the node in line with the policy, and the rest shared. */
final class Pinning {
    private Pinning() {}

    /** Pods keep what the policy still allows. One that cannot have what it is due shares, and is tried again. */
    static void revise(Surroundings world, PodTable table) {
        CpuPool settled = emptyPool(table);
        List<PodEntry> lacking = new ArrayList<>();
        for (PodEntry entry : counted(table)) {
            Pod pod = entry.state.pod();
            pin(table, entry, settled.stillValid(pod, entry.state.pins()));
            settled.count(pod, entry.state.pins());
            if (entry.state.pins().size() < settled.due(pod).size()) {
                lacking.add(entry);
            }
        }
        for (PodEntry entry : lacking) {
            try {
                pin(
                        table,
                        entry,
                        poolOf(table, other -> !other.equals(entry)).assign(entry.state.pod(), entry.state.pins()));
            } catch (PinningException e) {
                if (entry.warned.add(e.obstacle().reason())) {
                    String message = "It goes on sharing CPUs, under its quota: "
                            + e.obstacle().message();
                    world.events().warning(entry.subject(), e.obstacle().reason(), message);
                }
            }
        }
    }

    /** Tells every pod which CPUs are left to share. */
    static void share(PodTable table) {
        IdSet shared = poolOf(table, entry -> true).shared();
        for (PodEntry entry : counted(table)) {
            if (!shared.equals(entry.sharedCpus)) {
                entry.sharedCpus = shared;
                table.wake(entry);
            }
        }
    }

    private static void pin(PodTable table, PodEntry entry, Map<String, Cpuset> pins) {
        if (!pins.equals(entry.state.pins())) {
            entry.state = entry.state.withPins(pins);
            table.wake(entry);
        }
    }

    private static List<PodEntry> counted(PodTable table) {
        return table.all().stream().filter(entry -> entry.counted).toList();
    }

    private static CpuPool emptyPool(PodTable table) {
        return new CpuPool(
                table.policy.config(), table.policy.capacity().hardware().topology());
    }

    private static CpuPool poolOf(PodTable table, Predicate<PodEntry> which) {
        CpuPool pool = emptyPool(table);
        counted(table).stream().filter(which).forEach(entry -> pool.count(entry.state.pod(), entry.state.pins()));
        return pool;
    }
}

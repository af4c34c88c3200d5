package io.cglet.agent.app;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.HugePages;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.mounts.HugePageAccounting;
import io.cglet.cgroupfs.subtree.AncestorLimits;
import io.cglet.cgroupfs.subtree.Subtree;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;

/** Finds what an agent has to give out. */
public final class Capacity {
    private Capacity() {}

    /** All that the machine has for an agent with this configuration and state folder, which need not exist yet. */
    public static NodeResources ofMachine(Machine machine, NodeConfig config, Path stateDir) throws IOException {
        File folder = stateDir.toAbsolutePath().toFile();
        while (!folder.exists()) {
            folder = Objects.requireNonNull(folder.getParentFile());
        }
        Hardware hardware = new Hardware(
                machine.architecture(),
                machine.swap(),
                Optional.of(HugePages.detect()),
                config.needsTopology() ? Topology.detect() : Topology.UNKNOWN,
                HugePageAccounting.isOn(),
                config.memoryManager().pins() ? NumaMemory.detect(machine.memory()) : Map.of());
        return NodeResources.of(machine).with(OptionalLong.of(folder.getTotalSpace()), hardware);
    }

    /** A limit on a cgroup above the subtree is the node's capacity, whatever the machine has. */
    static NodeResources of(Machine machine, NodeConfig config, Subtree subtree, StateDir stateDir) throws IOException {
        NodeResources whole = ofMachine(machine, config, stateDir.path());
        AncestorLimits ancestorLimits = subtree.ancestorLimits();
        NodeResources capacity = new NodeResources(
                new Limit(whole.cpuMillis()).min(ancestorLimits.cpuMillis()).value(),
                new Limit(whole.memoryBytes()).min(ancestorLimits.memoryBytes()).value(),
                new Limit(whole.pids()).min(ancestorLimits.pids()).value(),
                whole.pageSize(),
                whole.storageBytes(),
                usable(whole.hardware(), subtree));
        Optional<String> overReserved = capacity.overReservation(config);
        if (overReserved.isPresent()) {
            throw Refusal.ofBadInput(overReserved.get());
        }
        return capacity;
    }

    /** Huge pages whose use cannot be limited are not offered. */
    private static Hardware usable(Hardware hardware, Subtree subtree) throws IOException {
        Hardware usable = hardware.withTopology(
                hardware.topology().within(subtree.cgroups().effectiveCpuset(subtree.root())));
        if (hardware.pools().isEmpty()) {
            return usable;
        }
        subtree.obtainHugePages();
        return subtree.cgroups().enforceable(subtree.root()).contains(Setting.HUGE_PAGES_MAX)
                ? usable
                : usable.withHugePages(Optional.of(Map.of()));
    }
}

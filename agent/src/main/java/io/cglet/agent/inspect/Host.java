package io.cglet.agent.inspect;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.agent.policy.resources.TierPlan;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the views look at: this machine, or the pods of an agent that only simulates.
 *
 * @param simulated whether the cgroups hold planned values that nothing enforces, and measure nothing
 */
public record Host(Inventory inventory, Machine machine, boolean simulated) {
    /** Where a simulated agent has its pods. */
    static final CgroupPath SIMULATED_ROOT = CgroupPath.of("/cglet/pods");

    /** With {@code root}, a copy of a machine's files below that folder. */
    public static Host open(StateDir stateDir, Optional<Path> root) throws IOException {
        Inventory inventory = root.isPresent()
                ? new Inventory(CgroupReader.below(root.get()), root.get(), stateDir)
                : Inventory.ofThisMachine(stateDir);
        return new Host(inventory, Machine.detect(), false);
    }

    /** Where a view of everything starts. */
    public Target top() {
        return Target.of(
                this, inventory.identify(simulated ? SIMULATED_ROOT : cgroups().top()));
    }

    public CgroupReader cgroups() {
        return inventory.cgroups();
    }

    /**
     * The state folder's pods, if its agent simulates. That agent's kernel lives in its own memory, so the plan is
     * written to another of the same kind.
     */
    public Optional<Host> simulation() throws IOException {
        List<PodCheckpoints.Stored> pods = inventory.isSimulated() ? inventory.storedPods() : List.of();
        if (pods.isEmpty()) {
            return Optional.empty();
        }
        ResourcePlanner planner = policy(inventory.stateDir()).planner(CgroupVersion.V2);
        List<PodPlan> plans = new ArrayList<>();
        List<CgroupTarget> targets = new ArrayList<>();
        for (PodState pod : pods.stream()
                .map(PodCheckpoints.Stored::pod)
                .filter(PodPhases::holdsResources)
                .toList()) {
            PodPlan plan = pod.layered(planner.planPod(pod.resizedPod()));
            CgroupPath path = new CgroupLayout(SIMULATED_ROOT).pod(plan.qosClass(), pod.uid());
            plans.add(plan);
            targets.add(target(path, plan.cgroup()));
            for (ContainerPlan container : plan.containers()) {
                if (pod.container(container.name()).instance().isPresent()) {
                    targets.add(target(CgroupLayout.container(path, pod, container.name()), container.cgroup()));
                }
            }
        }
        TierPlan tiers = planner.planTiers(plans);
        targets.addAll(
                0,
                List.of(
                        target(SIMULATED_ROOT, tiers.root()),
                        target(SIMULATED_ROOT.child("burstable"), tiers.burstable()),
                        target(SIMULATED_ROOT.child("besteffort"), tiers.bestEffort())));
        SimulatedKernel kernel =
                new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine()).withCpus(Topology.detect());
        kernel.cgroups().create(SIMULATED_ROOT);
        kernel.cgroups().converge(targets);
        return Optional.of(new Host(inventory.over(kernel.reader()), machine, true));
    }

    private static CgroupTarget target(CgroupPath path, PlannedCgroup planned) {
        return new CgroupTarget(path, planned.settings());
    }

    /** That of the folder's agent, or else the defaults. */
    PolicyRecord policy(StateDir folder) {
        return inventory
                .policy(folder)
                .orElseGet(() -> PolicyRecord.of(NodeConfig.DEFAULTS, NodeResources.of(machine)));
    }
}

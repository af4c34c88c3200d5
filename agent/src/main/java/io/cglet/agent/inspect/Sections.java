package io.cglet.agent.inspect;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.agent.inspect.CgroupIdentity.Manager;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Makes an explanation's section for one cgroup: what it holds beside what it should, its use and its processes.
 *
 * @param folder of the agent whose pod is examined
 */
record Sections(Host host, StateDir folder, Optional<SpecSource> spec, Optional<PodState> state) {
    private static final int MOST_PROCESSES = 500;

    Values valuesOf(CgroupIdentity part, Optional<Snapshot> snapshot) {
        Optional<ExpectedValues> owners = expected(part);
        Optional<ExpectedValues> expected = host.inventory()
                .held()
                .of(part.path())
                .map(record -> ExpectedValues.ofRecord(
                        record, owners, host.cgroups().version(), host.machine().pageSize()))
                .or(() -> owners);
        return new Values(
                part, host.cgroups().version(), host.machine().pageSize(), expected, written(part, expected), snapshot);
    }

    /** The files that every cgroup has, and those that only a plan names, such as for one size of huge page. */
    private List<ControlValue> written(CgroupIdentity part, Optional<ExpectedValues> expected) {
        Bytes pageSize = host.machine().pageSize();
        CgroupPath path = part.kind() == Kind.CONTAINER ? host.inventory().limited(part.path()) : part.path();
        List<ControlValue> values = new ArrayList<>(host.cgroups().controlValues(path, pageSize));
        expected.stream()
                .flatMap(it -> host.cgroups().version().render(it.plan().settings(), pageSize).stream())
                .filter(it -> it.setting() == Setting.HUGE_PAGES_MAX || it.setting() == Setting.CPUSET)
                .forEach(it -> host.cgroups().controlValue(path, it).ifPresent(values::add));
        return values;
    }

    private Optional<ExpectedValues> expected(CgroupIdentity part) {

        CgroupVersion version = host.cgroups().version();
        if (part.manager() == Manager.CGLET) {
            return spec.flatMap(
                    it -> ExpectedValues.ofSpec(part, it, host.policy(folder).planner(version), state));
        }
        if (part.manager() != Manager.KUBELET) {
            return Optional.empty();
        }
        return spec.flatMap(it -> ExpectedValues.ofSpec(part, it, kubeletPlanner(version), Optional.empty()))
                .or(() -> part.containerId()
                        .filter(id -> part.kind() == Kind.CONTAINER)
                        .flatMap(host.inventory().runtimes()::criResources)
                        .map(ExpectedValues::ofRuntime));
    }

    private ResourcePlanner kubeletPlanner(CgroupVersion version) {
        return new ResourcePlanner(
                host.inventory().kubeletConfig().orElse(NodeConfig.DEFAULTS),
                NodeResources.of(host.machine()),
                version,
                BlockDevices::diskOf);
    }

    Explanation.Section of(
            CgroupIdentity part, List<Explanation.Value> values, List<HeldDevice> held, Optional<Snapshot> snapshot) {
        Optional<Observation> measured =
                snapshot.filter(it -> !host.simulated()).map(Snapshot::subject);
        List<ProcessReader.Summary> processes = part.kind() == Kind.POD
                ? List.of()
                : host.cgroups().subtree(part.path()).stream()
                        .flatMap(path -> host.cgroups().processes(path).stream())
                        .distinct()
                        .limit(MOST_PROCESSES)
                        .flatMap(pid -> host.cgroups().processReader().summary(pid).stream())
                        .sorted(Comparator.comparing(ProcessReader.Summary::resident)
                                .reversed())
                        .toList();
        OptionalInt restarts = state.isPresent() && part.container().isPresent()
                ? OptionalInt.of(state.get().container(part.container().get()).restartCount())
                : host.inventory().restarts(part);
        return new Explanation.Section(
                part,
                snapshot.isPresent(),
                host.inventory().image(part),
                restarts,
                values,
                held.stream()
                        .filter(it -> part.container().equals(Optional.of(it.container())))
                        .toList(),
                measured.map(Observation::after),
                measured.flatMap(Observation::rates),
                processes);
    }
}

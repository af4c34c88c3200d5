package io.cglet.agent.inspect;

import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.targets.Target;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.systemd.Unit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;

/**
 * Finds the units and containers that a policy may select, and says which of them it may not touch. It only reads.
 *
 * @param ownPid the agent's, or that of none
 */
public record TargetSearch(Inventory inventory, OptionalInt ownPid) {
    private static final Set<String> RUNTIMES = Set.of("runc", "crun");

    /**
     * What was found.
     *
     * @param parents the cgroups below which another may appear
     * @param refusal why any cgroup, such as a pod's, may not be touched
     */
    public record Result(
            List<Target> targets, List<CgroupPath> parents, Function<CgroupPath, Optional<String>> refusal) {}

    /** A kubelet's pods are not among them, since it takes the kubelet to tell their labels. */
    public Result find(Set<ResourcePolicy.TargetKind> kinds, NodeConfig config) {
        inventory.refresh();
        Map<CgroupPath, String> untouchable = new LinkedHashMap<>();
        inventory.cgroups().cgroupOf(1).ifPresent(path -> untouchable.put(path, "PID 1 runs in it"));
        ownPid.ifPresent(pid -> inventory
                .cgroups()
                .cgroupOf(pid)
                .ifPresent(path -> untouchable.putIfAbsent(path, "cglet itself runs in it")));
        Function<CgroupPath, Optional<String>> refusal = path -> untouchable.entrySet().stream()
                .filter(it -> it.getKey().startsWith(path))
                .map(Map.Entry::getValue)
                .findFirst()
                .or(() -> Optional.of("enforceNodeAllocatable sets its values")
                        .filter(any -> config.reservations().ofOutside().stream()
                                .anyMatch(it -> it.cgroup().equals(path))));
        Result result = new Result(new ArrayList<>(), new ArrayList<>(), refusal);
        if (kinds.contains(ResourcePolicy.TargetKind.UNIT) || kinds.contains(ResourcePolicy.TargetKind.CONTAINER)) {
            search(inventory.cgroups().top(), kinds.contains(ResourcePolicy.TargetKind.CONTAINER), result);
        }
        return result;
    }

    private void search(CgroupPath parent, boolean wantsContainers, Result result) {
        result.parents().add(parent);
        for (CgroupPath path : inventory.cgroups().children(parent)) {
            Optional<String> foreign = whyNotSystemds(path);
            if (CgroupNames.containerId(path.name()).isPresent()) {
                if (wantsContainers) {
                    container(path, result).ifPresent(result.targets()::add);
                }
            } else if (foreign.isEmpty() && (wantsContainers || CgroupNames.isSlice(path.name()))) {
                search(path, wantsContainers, result);
            }
            if (Unit.mayOwn(path)) {
                result.targets()
                        .add(Target.unit(path, result.refusal().apply(path).or(() -> foreign)));
            }
        }
    }

    private static Optional<String> whyNotSystemds(CgroupPath path) {
        String name = path.name();
        if (name.equals("cglet.service") || CgroupNames.isCgletTop(name) || name.matches("cglet(_\\w+)?\\.slice")) {
            return Optional.of("it is cglet's own; limit its pods in their manifests");
        }
        if (CgroupNames.ownPart(name).equals("kubepods")) {
            return Optional.of("the kubelet rewrites its values; select its pods with target.pods");
        }
        return CgroupNames.containerId(name).map(id -> "it is a container's; select that with target.container");
    }

    /** Under crun a container's own limits are in a leaf below its scope, and may be on the scope as well. */
    private Optional<Target> container(CgroupPath path, Result result) {
        CgroupPath limited = inventory.limited(path);
        List<Target.Inner> inner =
                limited.equals(path) ? List.of() : List.of(new Target.Inner(limited, Optional.empty()));
        return Optional.of(inventory.identify(limited))
                .filter(it -> it.kind() == CgroupIdentity.Kind.CONTAINER)
                .map(it -> new Target(
                        ResourcePolicy.TargetKind.CONTAINER,
                        it.name(),
                        path,
                        inner,
                        Optional.empty(),
                        result.refusal().apply(path)));
    }

    /** A runtime writes a container's limits while its own init process waits there for the command to begin. */
    public boolean isStarting(CgroupPath cgroup) {
        CgroupReader cgroups = inventory.cgroups();
        return cgroups.subtree(cgroup).stream()
                .flatMap(path -> cgroups.processes(path).stream())
                .allMatch(pid -> cgroups.processReader().arguments(pid).stream()
                        .limit(1)
                        .anyMatch(word -> RUNTIMES.contains(word.substring(word.lastIndexOf('/') + 1))));
    }

    public Optional<Duration> oldestStart(CgroupPath cgroup) {
        CgroupReader cgroups = inventory.cgroups();
        return cgroups.subtree(cgroup).stream()
                .flatMap(path -> cgroups.processes(path).stream())
                .flatMap(pid -> cgroups.processReader().startAfterBoot(pid).stream())
                .min(Comparator.naturalOrder());
    }
}

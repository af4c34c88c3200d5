package io.cglet.agent.app;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.managers.adjust.AdjustablePods;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.managers.adjust.AdjustmentManager;
import io.cglet.agent.managers.adjust.Meter;
import io.cglet.agent.managers.cgroup.LayeredCgroupManager;
import io.cglet.agent.managers.cpu.CpuManager;
import io.cglet.agent.managers.eviction.EvictionContext;
import io.cglet.agent.managers.eviction.EvictionManager;
import io.cglet.agent.managers.eviction.Sensors;
import io.cglet.agent.managers.service.Proxy;
import io.cglet.agent.managers.service.ServiceManager;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.Disruptions;
import io.cglet.agent.pods.Managers;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.cgroupfs.Failsafe;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Puts the loop together with its managers. A new manager, layer or monitor is added here.
 *
 * @param emptyDirs see {@link EvictionContext}, as for {@code evictsByDefault}
 */
public record LoopAssembly(
        Dependencies deps,
        ResourceManager volumes,
        Function<String, Map<String, DiskUse>> emptyDirs,
        Proxy proxy,
        Meter meter,
        Failsafe failsafe,
        AdjustableTargets targets,
        OomRecorder kills,
        Sensors sensors,
        boolean evictsByDefault) {
    /** Managers and monitors that their caller puts together, since it has to reach them too. */
    public record Added(List<ResourceManager> managers, List<NodeMonitor> monitors) {}

    public interface Addition {
        Added to(Dependencies deps, PodStore store) throws IOException;
    }

    public Reconciler build(NodePolicy policy, Addition addition) throws IOException {
        PodStore store = new PodStore(deps, policy);
        Added added = addition.to(deps, store);
        CpuManager cpus = new CpuManager(deps, store);
        AdjustablePods adjustable = new AdjustablePods(deps, store);
        AdjustmentManager adjustments = new AdjustmentManager(
                new AdjustmentManager.Context(
                        deps.clock(),
                        deps.loop(),
                        deps.slow(),
                        deps.events(),
                        meter,
                        failsafe,
                        store::config,
                        () -> store.policy().capacity()),
                List.of(adjustable, targets));
        ServiceManager services = new ServiceManager(deps, store, proxy);
        Managers managers = new Managers(
                new LayeredCgroupManager(deps, store, List.of(cpus, adjustable), kills, sensors.pods()),
                Stream.concat(added.managers().stream(), Stream.of(cpus, volumes, adjustable.preparedBy(adjustments)))
                        .toList(),
                services);
        Disruptions disruptions = new Disruptions(deps, store, managers);
        NodeMonitor eviction =
                new EvictionManager(new EvictionContext(deps, store, disruptions, sensors, emptyDirs, evictsByDefault));
        return new Reconciler(
                deps,
                store,
                managers,
                disruptions,
                Stream.concat(added.monitors().stream(), Stream.of(eviction, adjustments, services))
                        .toList());
    }
}

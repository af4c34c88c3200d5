package io.cglet.agent.pods;

import io.cglet.agent.app.LoopAssembly;
import io.cglet.agent.managers.device.DeviceManager;
import io.cglet.agent.managers.device.DeviceRegistry;
import io.cglet.agent.pods.devices.DeviceCheckpoints;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** The managers of devices that each agent of a {@link TestNode} gets. */
final class TestDevices implements LoopAssembly.Addition {
    final MemoryDevices disk;

    /** More managers for the next agent. */
    LoopAssembly.Addition more = (deps, pods) -> new LoopAssembly.Added(List.of(), List.of());

    /** That of the agent which runs now. */
    DeviceRegistry registry;

    private final TestNode node;

    TestDevices(TestNode node) {
        this.node = node;
        this.disk = new MemoryDevices(node.store);
    }

    @Override
    public LoopAssembly.Added to(Dependencies deps, PodStore pods) throws IOException {
        DeviceCheckpoints checkpoints = node.fuse.guard(DeviceCheckpoints.class, disk);
        registry = new DeviceRegistry(deps, pods, checkpoints);
        LoopAssembly.Added others = more.to(deps, pods);
        return new LoopAssembly.Added(
                Stream.concat(
                                Stream.of(new DeviceManager(deps, pods, registry, checkpoints)),
                                others.managers().stream())
                        .toList(),
                Stream.concat(Stream.of(registry), others.monitors().stream()).toList());
    }
}

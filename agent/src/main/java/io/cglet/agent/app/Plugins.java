package io.cglet.agent.app;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.managers.device.DeviceManager;
import io.cglet.agent.managers.device.DevicePluginConnections;
import io.cglet.agent.managers.device.DeviceRegistry;
import io.cglet.agent.managers.device.RegistrationService;
import io.cglet.agent.managers.dra.DraDriverConnections;
import io.cglet.agent.managers.dra.DraManager;
import io.cglet.agent.managers.dra.DraRegistry;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.devices.ClaimFiles;
import io.cglet.agent.pods.devices.DeviceFiles;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.server.control.ControlServer;
import io.cglet.agent.server.podresources.PodResourcesService;
import io.cglet.agent.source.ResourceClaims;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/** The managers whose work plugins do, and the sockets through which those plugins register. */
final class Plugins {
    /** What such a manager is made from. */
    record Setup(
            AgentOptions options, RootDir root, Watcher watcher, EventLog events, Executor workers, Resources opened) {}

    /** What {@link #managers} has made. */
    private record Made(Dependencies deps, DevicePluginConnections devicePlugins, DraRegistry draDrivers) {}

    private final Setup setup;
    private final RootDirChoice choice;
    private final Map<String, PluginHandler> handlers = new HashMap<>();
    private Optional<Made> made = Optional.empty();

    Plugins(AgentOptions options, Watcher watcher, EventLog events, Executor workers, Resources opened)
            throws IOException {
        choice = RootDirChoice.of(options, RootDir.KUBELETS, events::stateWarning);
        setup = new Setup(options, choice.root(), watcher, events, workers, opened);
    }

    Setup setup() {
        return setup;
    }

    void handle(String type, PluginHandler handler) {
        handlers.put(type, handler);
    }

    /** Those of devices. */
    LoopAssembly.Added managers(Dependencies deps, PodStore store) throws IOException {
        StateDir state = setup.options().stateDir();
        DeviceFiles files = new DeviceFiles(state, setup.events()::stateWarning);
        DeviceRegistry devices = new DeviceRegistry(deps, store, files);
        DraRegistry drivers = new DraRegistry(deps);
        DevicePluginConnections devicePlugins =
                setup.opened().add(new DevicePluginConnections(deps, devices, setup.watcher(), setup.workers()));
        handle("DevicePlugin", devicePlugins);
        handle("DRAPlugin", setup.opened().add(new DraDriverConnections(deps, drivers, setup.workers())));
        made = Optional.of(new Made(deps, devicePlugins, drivers));
        ClaimFiles claims = new ClaimFiles(state, setup.events()::stateWarning);
        return new LoopAssembly.Added(
                List.of(
                        new DeviceManager(deps, store, devices, files),
                        new DraManager(deps, store, drivers, claims, setup.workers())),
                List.of(devices, drivers));
    }

    /** For a Node, before its loop runs. */
    void join(ResourceClaims cluster) {
        made.orElseThrow().draDrivers().join(cluster);
    }

    /** Call it once every handler is known. */
    void start(PodQueries queries, ControlServer control) {
        Made parts = made.orElseThrow();
        RootDirService service =
                setup.opened().add(new RootDirService(choice, setup.watcher(), setup.workers(), setup.events()));
        service.start(
                handlers,
                control::onFirstClient,
                server -> RegistrationService.addTo(
                        server, setup.root().devicePlugins(), parts.devicePlugins(), service::warn),
                server -> new PodResourcesService(parts.deps(), queries).addTo(server),
                () -> parts.devicePlugins().dropAll("a kubelet has taken over its folder"));
    }
}

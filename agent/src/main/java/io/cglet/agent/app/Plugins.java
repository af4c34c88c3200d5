package io.cglet.agent.app;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.base.plugin.PluginWatcher;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.watch.Watcher;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** The managers whose work plugins do, and the watcher through which those plugins register. */
final class Plugins {
    /** What such a manager is made from. */
    record Setup(
            AgentOptions options, RootDir root, Watcher watcher, EventLog events, Executor workers, Resources opened) {}

    private final Setup setup;
    private final Map<String, PluginHandler> handlers = new HashMap<>();

    Plugins(AgentOptions options, Watcher watcher, EventLog events, Executor workers, Resources opened) {
        // Only the machine's own agent stands in a kubelet's place.
        boolean machines = options.role() == AgentOptions.Role.DAEMON
                && Identity.current().isRoot()
                && !options.simulated()
                && (options.cluster().isPresent() || options.stateDir().equals(StateDir.system()));
        RootDir root = machines
                ? RootDir.KUBELETS
                : new RootDir(options.stateDir().path().resolve("kubelet"));
        setup = new Setup(options, root, watcher, events, workers, opened);
    }

    Setup setup() {
        return setup;
    }

    void handle(String type, PluginHandler handler) {
        handlers.put(type, handler);
    }

    /** Call it once every handler is known. */
    void start() {
        EventLog events = setup.events();
        Consumer<String> warnings = message -> events.warning(events.node(), "PluginRegistrationFailed", message);
        setup.opened()
                .add(new PluginWatcher(setup.root(), handlers, setup.watcher(), setup.workers(), warnings))
                .start();
    }
}

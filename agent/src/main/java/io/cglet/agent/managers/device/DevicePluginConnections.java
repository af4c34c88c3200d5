package io.cglet.agent.managers.device;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.report.measure.Measure;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Connects to the device plugins that register, by either way, and passes their lists to the loop. Thread-safe. */
public final class DevicePluginConnections implements PluginHandler, Closeable {
    private static final String VERSION = "v1beta1";
    private static final String RESOURCE =
            "(?!requests\\.|(.*\\.)?kubernetes\\.io/)[a-z0-9]([-a-z0-9.]{0,242}[a-z0-9])?/[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";

    /** As with a kubelet, a plugin may register up to 10 s before it listens. */
    private static final int CONNECT_ATTEMPTS = 20;

    private static final Duration BETWEEN_ATTEMPTS = Duration.ofMillis(500);

    private record Connection(Plugin plugin, DevicePluginClient client) {}

    private final Dependencies deps;
    private final DeviceRegistry registry;
    private final Watcher timers;
    private final Executor workers;
    private final Map<String, Connection> byResource = new HashMap<>();
    private boolean closed;

    public DevicePluginConnections(Dependencies deps, DeviceRegistry registry, Watcher timers, Executor workers) {
        this.deps = deps;
        this.registry = registry;
        this.timers = timers;
        this.workers = workers;
    }

    @Override
    public CompletableFuture<Void> register(Plugin plugin) {
        if (!plugin.versions().contains(VERSION)) {
            return CompletableFuture.failedFuture(
                    new IOException("it speaks " + plugin.versions() + ", and this node " + VERSION));
        }
        if (!plugin.name().matches(RESOURCE)) {
            return CompletableFuture.failedFuture(new IOException(
                    "\"" + plugin.name() + "\" is not the name of an extended resource, such as example.com/gpu"));
        }
        deps.measurements().count(Measure.DEVICE_PLUGIN_REGISTRATIONS, plugin.name());
        return connect(plugin.endpoint(), CONNECT_ATTEMPTS)
                .thenAccept(client -> follow(new Connection(plugin, client)));
    }

    private CompletableFuture<DevicePluginClient> connect(Path socket, int attempts) {
        return DevicePluginClient.connect(socket, workers).exceptionallyCompose(failure -> {
            if (attempts == 1 || !PluginClient.codeOf(failure).equals("UNAVAILABLE")) {
                return CompletableFuture.failedFuture(failure);
            }
            CompletableFuture<Void> pause = new CompletableFuture<>();
            var unused = timers.after(BETWEEN_ATTEMPTS, () -> pause.complete(null));
            return pause.thenComposeAsync(over -> connect(socket, attempts - 1), workers);
        });
    }

    private synchronized void follow(Connection connection) {
        String resource = connection.plugin().name();
        if (closed) {
            connection.client().close();
            return;
        }
        Optional.ofNullable(byResource.put(resource, connection))
                .ifPresent(old -> old.client().close());
        var unused = connection
                .client()
                .follow(devices -> listed(connection, devices))
                .whenComplete((ended, failure) ->
                        lost(connection, failure == null ? "it ended ListAndWatch" : Failures.describeAny(failure)));
    }

    private synchronized void listed(Connection connection, List<DeviceInventory.Device> devices) {
        String resource = connection.plugin().name();
        if (connection.equals(byResource.get(resource))) {
            deps.loop().execute(() -> registry.listed(resource, connection.client(), devices));
        }
    }

    private synchronized void lost(Connection connection, String why) {
        String resource = connection.plugin().name();
        String cause = byResource.remove(resource, connection) ? why : "another has registered";
        connection.client().close();
        if (!closed) {
            deps.loop().execute(() -> registry.lost(resource, connection.client(), cause));
        }
    }

    @Override
    public synchronized void deregister(Plugin plugin) {
        Optional.ofNullable(byResource.get(plugin.name()))
                .filter(it -> it.plugin().equals(plugin))
                .ifPresent(it -> lost(it, "its socket was removed"));
    }

    public synchronized void dropAll(String why) {
        List.copyOf(byResource.values()).forEach(it -> lost(it, why));
    }

    /** The inventory stays as it is, for the next agent. */
    @Override
    public synchronized void close() {
        closed = true;
        dropAll("");
    }
}

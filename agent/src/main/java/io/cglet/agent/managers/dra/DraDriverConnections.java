package io.cglet.agent.managers.dra;

import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.pods.Dependencies;
import java.io.Closeable;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Connects to the DRA drivers that register, and tells the loop what becomes of them. Thread-safe. */
public final class DraDriverConnections implements PluginHandler, Closeable {
    /** The best first. */
    private static final List<String> SERVICES = List.of("v1.DRAPlugin", "v1beta1.DRAPlugin");

    private final Dependencies deps;
    private final DraRegistry registry;
    private final Executor workers;

    /** Two sockets of one driver may describe it in the same words. */
    private final IdentityHashMap<Plugin, DraDriverClient> clients = new IdentityHashMap<>();

    public DraDriverConnections(Dependencies deps, DraRegistry registry, Executor workers) {
        this.deps = deps;
        this.registry = registry;
        this.workers = workers;
    }

    @Override
    public synchronized CompletableFuture<Void> register(Plugin plugin) {
        String name = plugin.name();
        Optional<String> service =
                SERVICES.stream().filter(plugin.versions()::contains).findFirst();
        if (service.isEmpty()) {
            return CompletableFuture.failedFuture(
                    new IOException("it speaks " + plugin.versions() + ", and this node " + SERVICES));
        }
        // The name goes into the selector by which its slices are deleted.
        if (!name.matches("[A-Za-z0-9][-A-Za-z0-9.]{0,62}")) {
            return CompletableFuture.failedFuture(
                    new IOException("\"" + name + "\" is not the name of a driver, such as gpu.example.com"));
        }
        DraDriverClient client = new DraDriverClient(plugin, service.get(), workers, deps.measurements());
        clients.put(plugin, client);
        deps.loop().execute(() -> registry.add(name, client));
        client.watch(
                connected -> deps.loop().execute(() -> registry.setConnected(name, client, connected)),
                reports -> deps.loop().execute(() -> registry.report(name, reports)));
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public synchronized void deregister(Plugin plugin) {
        DraDriverClient client = clients.remove(plugin);
        if (client != null) {
            client.close();
            deps.loop().execute(() -> registry.remove(plugin.name(), client));
        }
    }

    @Override
    public synchronized void close() {
        clients.values().forEach(DraDriverClient::close);
    }
}

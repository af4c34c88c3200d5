package io.cglet.agent.managers.volume;

import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.source.ClusterStorage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;

/** The CSI drivers that have registered. Thread-safe. */
public final class CsiDrivers implements PluginHandler {
    public static final String PLUGIN_TYPE = "CSIPlugin";

    private record Registration(Plugin plugin, CsiDriver driver, ClusterStorage.DriverInfo info, Runnable disconnect) {}

    private final Executor executor;

    /** The latest of each name counts. During an update a driver may have two sockets, and either may go first. */
    private final List<Registration> registered = new ArrayList<>();

    private volatile Runnable listener = () -> {};

    CsiDrivers(Executor executor) {
        this.executor = executor;
    }

    void onChange(Runnable changed) {
        listener = changed;
    }

    @Override
    public CompletableFuture<Void> register(Plugin plugin) {
        if (!plugin.name().matches("[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?")) {
            return CompletableFuture.failedFuture(new IOException("its name is not that of a CSI driver"));
        }
        if (plugin.versions().stream().noneMatch(it -> it.matches("v?1(\\..*)?"))) {
            return CompletableFuture.failedFuture(
                    new IOException("cglet speaks CSI 1.x, and the driver only " + plugin.versions()));
        }
        PluginClient client = new PluginClient(plugin.endpoint(), executor);
        return register(plugin, client::call, client::close);
    }

    CompletableFuture<Void> register(Plugin plugin, CsiDriver.Calls calls, Runnable disconnect) {
        return CsiDriver.ask(plugin.name(), calls)
                .thenCompose(driver -> driver.info().thenAccept(info -> {
                    synchronized (this) {
                        registered.add(new Registration(plugin, driver, info, disconnect));
                    }
                    listener.run();
                }))
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        disconnect.run();
                    }
                });
    }

    /** Two sockets that describe one plugin alike each undo one registration. */
    @Override
    public void deregister(Plugin plugin) {
        Optional<Registration> gone;
        synchronized (this) {
            gone = registered.stream().filter(it -> it.plugin().equals(plugin)).findFirst();
            gone.ifPresent(registered::remove);
        }
        gone.ifPresent(it -> it.disconnect().run());
        listener.run();
    }

    synchronized Optional<CsiDriver> find(String name) {
        return registered.stream()
                .map(Registration::driver)
                .filter(it -> it.name().equals(name))
                .reduce((older, newer) -> newer);
    }

    CsiDriver require(String name) throws IOException {
        return find(name)
                .orElseThrow(() ->
                        new IOException("driver name " + name + " not found in the list of registered CSI drivers"));
    }

    synchronized Map<String, ClusterStorage.DriverInfo> infos() {
        return registered.stream()
                .collect(Collectors.toMap(it -> it.plugin().name(), Registration::info, (older, newer) -> newer));
    }
}

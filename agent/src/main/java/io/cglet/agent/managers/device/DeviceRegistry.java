package io.cglet.agent.managers.device;

import io.cglet.agent.base.Failures;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.devices.DeviceCheckpoints;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/** Keeps the node's inventory of devices, from what their plugins list. Call it on the loop. */
public final class DeviceRegistry implements NodeMonitor {
    /** How long a resource outlasts its plugin, as with a kubelet. */
    private static final Duration GRACE = Duration.ofMinutes(5);

    private final Dependencies deps;
    private final PodStore store;
    private final DeviceCheckpoints checkpoints;
    private final Map<String, DevicePlugin> plugins = new HashMap<>();
    private final Map<String, Moment> forgetAt = new HashMap<>();
    private BiConsumer<String, DeviceInventory> listener = (resource, before) -> {};

    /** The resources of an earlier agent's plugins are known at once, so that no pod starts without its devices. */
    public DeviceRegistry(Dependencies deps, PodStore store, DeviceCheckpoints checkpoints) throws IOException {
        this.deps = deps;
        this.store = store;
        this.checkpoints = checkpoints;
        store.setDevices(checkpoints.loadInventory());
        store.devices().resources().keySet().forEach(this::disconnect);
    }

    /** It hears of each resource that has changed, with the inventory as it was. */
    void onChange(BiConsumer<String, DeviceInventory> next) {
        listener = next;
    }

    Optional<DevicePlugin> pluginOf(String resource) {
        return Optional.ofNullable(plugins.get(resource));
    }

    /** From its first list on, a plugin takes the place of any other for that resource. */
    public void listed(String resource, DevicePlugin plugin, List<Device> devices) {
        boolean isNew = !plugin.equals(plugins.put(resource, plugin));
        forgetAt.remove(resource);
        DeviceInventory.Listing listing = new DeviceInventory.Listing(true, devices);
        if (!isNew && listing.equals(store.devices().listing(resource))) {
            return;
        }
        int healthy = listing.allocatable().size();
        String message = "The device plugin for " + resource + " lists " + devices.size() + " devices, of which "
                + healthy + " are healthy";
        if (healthy < devices.size()) {
            deps.warning("DeviceUnhealthy", message);
        } else {
            deps.events().normal(deps.events().node(), "DevicesListed", message);
        }
        set(resource, Optional.of(listing));
    }

    public void lost(String resource, DevicePlugin plugin, String why) {
        if (plugins.remove(resource, plugin)) {
            deps.warning(
                    "DevicePluginLost",
                    "The device plugin for " + resource + " has gone, so only running pods have its devices: " + why);
            disconnect(resource);
        }
    }

    private void disconnect(String resource) {
        forgetAt.put(resource, deps.now().plus(GRACE));
        set(
                resource,
                Optional.of(new DeviceInventory.Listing(
                        false, store.devices().listing(resource).devices())));
    }

    private void set(String resource, Optional<DeviceInventory.Listing> listing) {
        DeviceInventory before = store.devices();
        store.setDevices(before.with(resource, listing));
        try {
            checkpoints.saveInventory(store.devices());
        } catch (IOException e) {
            deps.events().stateWarning("cannot save the list of devices: " + Failures.describe(e));
        }
        listener.accept(resource, before);
    }

    @Override
    public Moment sync(Moment now) {
        for (String resource : List.copyOf(forgetAt.keySet())) {
            if (!now.isBefore(forgetAt.getOrDefault(resource, now))) {
                forgetUnlessAwaited(resource, now);
            }
        }
        return forgetAt.values().stream().reduce(now.plus(GRACE), Moment::earlier);
    }

    /** A cluster's pod would start without a resource that the node does not know, so one that pods ask for stays. */
    private void forgetUnlessAwaited(String resource, Moment now) {
        boolean awaited = !store.config().admission().extendedResources().containsKey(resource)
                && store.all().stream()
                        .anyMatch(entry -> entry.plan().requested().containsKey(resource)
                                && (!PodPhases.isFinished(entry.state())
                                        || entry.state().comesBack()));
        if (awaited) {
            forgetAt.put(resource, now.plus(GRACE));
        } else {
            forgetAt.remove(resource);
            set(resource, Optional.empty());
        }
    }

    @Override
    public void reconfigure() {
        // The inventory is the plugins' alone.
    }
}

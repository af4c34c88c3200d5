package io.cglet.agent.managers.dra;

import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.pods.devices.PodClaims;
import io.cglet.agent.source.ResourceClaims;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The DRA drivers that have registered, and the health of their devices. It deletes the ResourceSlices of one that stays away,
 * so that the scheduler sends no more pods for it. Call it on the loop.
 */
public final class DraRegistry implements NodeMonitor {
    /** As with a kubelet, a driver that is back within this keeps its slices. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private static final Duration IDLE = Duration.ofHours(1);

    /** A device's health, which is unknown again after {@code lasts}. */
    public record Report(String pool, String device, PodClaims.Health health, Duration lasts) {}

    private record DeviceName(String driver, String pool, String device) {}

    private record Known(PodClaims.Health health, Moment until) {}

    private final Dependencies deps;

    /** By name, whether each instance is connected, the oldest first. There are two during a rolling update. */
    private final Map<String, Map<DraDriver, Boolean>> instances = new HashMap<>();

    private final Map<String, Moment> wipeAt = new HashMap<>();
    private final Map<DeviceName, Known> health = new HashMap<>();
    private Optional<ResourceClaims> cluster = Optional.empty();
    private Optional<Moment> surveyAt = Optional.empty();
    private Runnable listener = () -> {};

    public DraRegistry(Dependencies deps) {
        this.deps = deps;
    }

    /** Drivers may have gone while no agent ran, so their slices are looked for once. */
    public void join(ResourceClaims objects) {
        cluster = Optional.of(objects);
        surveyAt = Optional.of(deps.now().plus(GRACE));
    }

    Optional<ResourceClaims> cluster() {
        return cluster;
    }

    /** It hears when a driver has come, and when a device's health has changed. */
    void onChange(Runnable next) {
        listener = next;
    }

    /** The newest instance that is connected, or else the newest. */
    DraDriver driver(String name) throws IOException {
        return instances.getOrDefault(name, Map.of()).entrySet().stream()
                .reduce((older, newer) -> older.getValue() && !newer.getValue() ? older : newer)
                .orElseThrow(() -> new IOException("DRA driver " + name + " is not registered"))
                .getKey();
    }

    public void add(String name, DraDriver instance) {
        instances.computeIfAbsent(name, any -> new LinkedHashMap<>()).put(instance, false);
        deps.events().normal(deps.events().node(), "DriverRegistered", "DRA driver " + name + " has registered");
        changed(name);
    }

    public void setConnected(String name, DraDriver instance, boolean connected) {
        Map<DraDriver, Boolean> known = instances.get(name);
        if (known != null && known.replace(instance, !connected, connected)) {
            changed(name);
        }
    }

    public void remove(String name, DraDriver instance) {
        instances.computeIfPresent(name, (same, known) -> {
            known.remove(instance);
            return known.isEmpty() ? null : known;
        });
        changed(name);
    }

    private boolean isConnected(String name) {
        return instances.getOrDefault(name, Map.of()).containsValue(true);
    }

    private void changed(String name) {
        if (isConnected(name)) {
            wipeAt.remove(name);
        } else {
            wipeAt.putIfAbsent(name, deps.now().plus(GRACE));
            health.keySet().removeIf(it -> it.driver().equals(name));
        }
        listener.run();
    }

    public void report(String name, List<Report> reports) {
        boolean isNews = false;
        for (Report report : reports) {
            Known before = health.put(
                    new DeviceName(name, report.pool(), report.device()),
                    new Known(report.health(), deps.now().plus(report.lasts())));
            isNews |= before == null || !before.health().equals(report.health());
        }
        if (isNews) {
            listener.run();
        }
    }

    PodClaims.Health healthOf(PodClaims.Device device) {
        Known known = health.get(new DeviceName(device.driver(), device.pool(), device.name()));
        return known == null ? PodClaims.Health.UNKNOWN : known.health();
    }

    @Override
    public Moment sync(Moment now) {
        if (health.values().removeIf(it -> !now.isBefore(it.until()))) {
            listener.run();
        }
        if (surveyAt.filter(at -> !now.isBefore(at)).isPresent()) {
            surveyAt = Optional.empty();
            deps.onLoop(
                    cluster.orElseThrow().publishers(),
                    names -> names.stream()
                            .filter(name -> !isConnected(name))
                            .forEach(name -> wipeAt.putIfAbsent(name, deps.now())),
                    failure -> surveyAt = Optional.of(deps.now().plus(GRACE)));
        }
        for (String name : List.copyOf(wipeAt.keySet())) {
            if (!now.isBefore(wipeAt.getOrDefault(name, now))) {
                wipeAt.remove(name);
                cluster.ifPresent(objects -> wipe(objects, name));
            }
        }
        return Stream.of(
                        surveyAt.stream(),
                        wipeAt.values().stream(),
                        health.values().stream().map(Known::until))
                .flatMap(it -> it)
                .reduce(now.plus(IDLE), Moment::earlier);
    }

    private void wipe(ResourceClaims objects, String name) {
        deps.onLoop(
                objects.deleteSlices(name),
                done -> deps.warning(
                        "DriverLost", "DRA driver " + name + " has gone, so its ResourceSlices are deleted"),
                failure -> {
                    deps.failure("Cannot delete the ResourceSlices of DRA driver " + name + ": ", failure);
                    changed(name);
                });
    }

    @Override
    public void reconfigure() {
        // No setting concerns it.
    }
}

package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.model.api.CsiVolume;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.environment.Expansion;
import io.cglet.agent.source.ClusterStorage;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A cluster with one CSIDriver object, whose controller attaches what a test says. */
class FakeClusterStorage implements ClusterStorage {
    final Set<String> attachedHandles = ConcurrentHashMap.newKeySet();
    final List<String> expansions = new CopyOnWriteArrayList<>();
    volatile CsiDriverSpec spec = CsiDriverSpec.DEFAULTS;
    volatile Map<String, DriverInfo> drivers = Map.of();
    volatile Set<String> inUse = Set.of();
    volatile Set<String> heldPods = Set.of();
    volatile ClaimSize size = new ClaimSize(1, false, false);
    volatile boolean down;

    private <T> CompletableFuture<T> answer(T value) {
        return down
                ? CompletableFuture.failedFuture(new IOException("the API server is away"))
                : CompletableFuture.completedFuture(value);
    }

    @Override
    public void reportDrivers(Map<String, DriverInfo> registered) {
        drivers = registered;
    }

    @Override
    public void reportInUse(Set<String> attached, Set<String> podUids) {
        inUse = attached;
        heldPods = podUids;
    }

    @Override
    public CompletableFuture<CsiDriverSpec> driverSpec(String name) {
        return answer(spec);
    }

    @Override
    public CompletableFuture<Map<String, String>> attachment(String driver, String handle) {
        return attachedHandles.contains(handle) && inUse.contains(CsiVolume.uniqueName(driver, handle))
                ? answer(Map.of("lun", handle))
                : CompletableFuture.failedFuture(new IOException("it is not attached"));
    }

    @Override
    public CompletableFuture<Map<String, String>> secret(NamespacedName name) {
        return answer(Map.of("from", name.toString()));
    }

    @Override
    public CompletableFuture<String> tokens(Pod pod, List<CsiDriverSpec.TokenRequest> requests) {
        return answer("for " + requests.get(0).audience().orElseThrow());
    }

    @Override
    public CompletableFuture<ClaimSize> sizeOf(NamespacedName claim, String volume) {
        return answer(size);
    }

    @Override
    public CompletableFuture<Void> reportExpansion(NamespacedName claim, Expansion state, long bytes, String message) {
        expansions.add(claim.name() + " " + state + " " + bytes);
        return answer(null);
    }
}

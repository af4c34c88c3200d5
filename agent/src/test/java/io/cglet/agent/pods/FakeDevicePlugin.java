package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.managers.device.DevicePlugin;
import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.Launch;
import io.cglet.cgroupfs.IdSet;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Answers in the background, prefers the devices that it listed last, and names a container's in the variable DEVICES. */
final class FakeDevicePlugin implements DevicePlugin {
    final List<String> calls = new ArrayList<>();
    final Set<String> unhealthy = new HashSet<>();
    final Deque<Runnable> heldBack = new ArrayDeque<>();
    boolean hangs;
    boolean fails;
    boolean wantsPreStart;
    boolean prefers;

    private final TestNode node;
    private final String resource;
    private final List<String> devices;

    /** A device is its id, or such as {@code a@0} with its NUMA node. */
    FakeDevicePlugin(TestNode node, String resource, String... devices) {
        this.node = node;
        this.resource = resource;
        this.devices = List.of(devices);
    }

    static List<String> devicesOf(Launch launch) {
        return Stream.of(launch.edits().env().getOrDefault("DEVICES", "").split(" ", -1))
                .filter(id -> !id.isEmpty())
                .toList();
    }

    void list() {
        node.background.add(() -> node.devices.registry.listed(
                resource,
                this,
                devices.stream()
                        .map(it -> (it + "@").split("@", -1))
                        .map(parts -> new Device(parts[0], !unhealthy.contains(parts[0]), IdSet.parse(parts[1])))
                        .toList()));
    }

    void die() {
        node.background.add(() -> node.devices.registry.lost(resource, this, "it was killed"));
    }

    void goOn() {
        hangs = false;
        node.background.addAll(heldBack);
        heldBack.clear();
    }

    private <T> CompletableFuture<T> answer(String call, T value) {
        calls.add(call);
        return Futures.submit(hangs ? heldBack::add : node.background::add, () -> {
            if (fails) {
                throw new IOException("the firmware is missing");
            }
            return value;
        });
    }

    @Override
    public CompletableFuture<List<String>> preferred(List<String> available, List<String> mustInclude, int count) {
        List<String> lastFirst = new ArrayList<>(available);
        lastFirst.add("no-such-device");
        Collections.reverse(lastFirst);
        return prefers
                ? answer("prefer " + count + " of " + available + " with " + mustInclude, lastFirst)
                : CompletableFuture.completedFuture(List.of());
    }

    @Override
    public CompletableFuture<ContainerEdits> allocate(List<String> ids) {
        return answer(
                "allocate " + ids,
                new ContainerEdits(
                        Map.of("DEVICES", String.join(" ", ids)), List.of(), List.of(), List.of(), Map.of()));
    }

    @Override
    public boolean wantsPreStart() {
        return wantsPreStart;
    }

    @Override
    public CompletableFuture<Void> preStart(List<String> ids) {
        return answer("preStart " + ids, ids).thenAccept(done -> {});
    }
}

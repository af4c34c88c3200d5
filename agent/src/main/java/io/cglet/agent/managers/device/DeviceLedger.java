package io.cglet.agent.managers.device;

import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.devices.DeviceCheckpoints;
import io.cglet.agent.pods.devices.PodDevices;
import io.cglet.agent.pods.devices.PodDevices.Grant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Which pod has which device. Nothing counts before it has been saved, and nothing is free before that has been. */
final class DeviceLedger {
    private final DeviceCheckpoints checkpoints;
    private final String bootId;
    private final Map<String, PodDevices> pods = new TreeMap<>();

    DeviceLedger(DeviceCheckpoints checkpoints, String bootId) throws IOException {
        this.checkpoints = checkpoints;
        this.bootId = bootId;
        checkpoints.load().forEach(pod -> pods.put(pod.uid(), pod));
    }

    Set<String> podUids() {
        return Set.copyOf(pods.keySet());
    }

    private boolean isHeld(PodDevices pod) {
        return pod.bootId().equals(bootId);
    }

    List<PodDevices> holders() {
        return pods.values().stream().filter(this::isHeld).toList();
    }

    Optional<PodDevices> heldBy(String podUid) {
        return Optional.ofNullable(pods.get(podUid)).filter(this::isHeld);
    }

    List<Grant> grantsOf(String podUid, String container) {
        return heldBy(podUid).stream().flatMap(it -> it.grantsOf(container)).toList();
    }

    Optional<Grant> grant(String podUid, String container, String resource) {
        return heldBy(podUid).flatMap(it -> it.grant(container, resource));
    }

    /** The records of the pods that had devices before they stopped, or before the reboot. */
    List<PodDevices> former() {
        return pods.values().stream().filter(it -> !isHeld(it)).toList();
    }

    static Stream<String> idsOf(PodDevices pod, String resource) {
        return pod.grants().stream()
                .filter(it -> it.resource().equals(resource))
                .flatMap(it -> it.ids().stream());
    }

    /** In place of any grant of the same resource to that container. */
    void add(PodEntry entry, Grant grant) throws IOException {
        PodDevices before = heldBy(entry.uid())
                .orElse(new PodDevices(entry.uid(), entry.state().key(), bootId, List.of()));
        List<Grant> grants = new ArrayList<>(before.grants());
        before.grant(grant.container(), grant.resource()).ifPresent(grants::remove);
        grants.add(grant);
        save(before.with(grants));
    }

    void save(PodDevices pod) throws IOException {
        checkpoints.save(pod);
        pods.put(pod.uid(), pod);
    }

    /** Frees the pod's devices, and remembers which they were. */
    void giveBack(String podUid) throws IOException {
        Optional<PodDevices> held = heldBy(podUid);
        try {
            if (held.isPresent()) {
                save(held.get().givenBack());
            }
        } catch (IOException diskFull) {
            forget(podUid);
        }
    }

    void forget(String podUid) throws IOException {
        if (pods.containsKey(podUid)) {
            checkpoints.delete(podUid);
            pods.remove(podUid);
        }
    }
}

package io.cglet.agent.pods.devices;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.report.status.HeldDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The folder {@code devices}, which a node without plugins does not have. */
public final class DeviceFiles implements DeviceCheckpoints {
    private static final int FORMAT = 1;

    private final Path folder;
    private final StoredFiles<DeviceInventory> inventories;
    private final StoredFiles<PodDevices> pods;

    public DeviceFiles(StateDir stateDir, StateWarnings warnings) {
        folder = stateDir.path().resolve("devices");
        inventories = new StoredFiles<>(DeviceInventory.class, FORMAT, warnings);
        pods = new StoredFiles<>(PodDevices.class, FORMAT, warnings);
    }

    /** Needs no agent and writes nothing. It is empty for a user who may not read the folder. */
    public static DeviceInventory peekInventory(StateDir stateDir) throws IOException {
        Path folder = stateDir.path().resolve("devices");
        return Files.isReadable(folder)
                ? new DeviceFiles(stateDir, damage -> {})
                        .inventories.peekAll(folder).stream().findFirst().orElse(DeviceInventory.NONE)
                : DeviceInventory.NONE;
    }

    /** What a pod holds, by its device plugins and by its claims, as the agent last knew. Needs no agent and writes nothing. */
    public static List<HeldDevice> peekHeld(StateDir stateDir, String podUid, String bootId) throws IOException {
        DeviceFiles files = new DeviceFiles(stateDir, damage -> {});
        List<HeldDevice> held = new ArrayList<>();
        for (PodDevices pod : files.pods.peekAll(files.folder.resolve("pods"))) {
            if (pod.uid().equals(podUid) && pod.bootId().equals(bootId)) {
                held.addAll(pod.held(peekInventory(stateDir)));
            }
        }
        new ClaimFiles(stateDir, damage -> {})
                .peek().stream()
                        .filter(pod -> pod.uid().equals(podUid))
                        .forEach(pod -> held.addAll(pod.held(device -> PodClaims.Health.UNKNOWN)));
        return held;
    }

    @Override
    public DeviceInventory loadInventory() throws IOException {
        Path file = folder.resolve("inventory.json");
        return Files.exists(file) ? inventories.read(file).orElse(DeviceInventory.NONE) : DeviceInventory.NONE;
    }

    @Override
    public void saveInventory(DeviceInventory inventory) throws IOException {
        StateDir.createPrivate(folder);
        inventories.write(folder.resolve("inventory.json"), inventory);
    }

    @Override
    public List<PodDevices> load() throws IOException {
        return pods.readAll(folder.resolve("pods"));
    }

    @Override
    public void save(PodDevices pod) throws IOException {
        StateDir.createPrivate(folder.resolve("pods"));
        pods.write(fileOf(pod.uid()), pod);
    }

    @Override
    public void delete(String podUid) throws IOException {
        StoredFiles.delete(fileOf(podUid));
    }

    private Path fileOf(String podUid) {
        return folder.resolve("pods").resolve(podUid + ".json");
    }
}

package io.cglet.agent.pods.devices;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.runtime.ContainerEdits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Format 1 of each file, which later releases have to read. */
class StoredDevicesTest {
    @TempDir
    Path folder;

    private void write(String file, String data) throws IOException {
        Files.createDirectories(folder.resolve(file).getParent());
        Files.writeString(folder.resolve(file), "{\"version\": 1, \"data\": " + data.replace('\'', '"') + "}");
    }

    @Test
    void theFirstFormatsAreRead() throws IOException {
        write(
                "devices/inventory.json",
                "{'resources': {'example.com/gpu': {'connected': true, 'devices': [{'id': 'a', 'healthy': false, 'numaNodes': '1'}]}}}");
        write("devices/pods/u.json", """
                {'uid': 'u', 'pod': {'namespace': 'default', 'name': 'p'}, 'bootId': 'boot', 'grants': [{'container': 'app',
                 'resource': 'example.com/gpu', 'devices': [{'id': 'a', 'healthy': true, 'numaNodes': '1'}], 'preStart': false,
                 'edits': {'env': {'A': 'b'}, 'mounts': [{'hostPath': '/h', 'containerPath': '/c', 'readOnly': true}],
                  'devices': [{'hostPath': '/dev/h', 'containerPath': '/dev/c', 'permissions': 'rw'}], 'cdiDevices': ['v/c=a'], 'annotations': {}}}]}""");
        write("resource-claims/u.json", """
                {'uid': 'u', 'pod': {'namespace': 'default', 'name': 'p'}, 'bootId': 'boot',
                 'claims': [{'uid': 'c', 'key': {'namespace': 'default', 'name': 'claim'}, 'drivers': ['d'],
                  'uses': [{'container': 'app', 'resource': 'claim:gpu', 'request': ''}]}],
                 'devices': [{'claimUid': 'c', 'driver': 'd', 'pool': 'pool', 'name': 'gpu-0', 'requests': [], 'cdiDevices': []}]}""");
        StateDir state = new StateDir(folder);

        assertThat(DeviceFiles.peekHeld(state, "u", "boot"))
                .map(HeldDevice::describe)
                .containsExactly("example.com/gpu a: Unhealthy, NUMA node 1", "claim:gpu d/pool/gpu-0: Unknown");
        assertThat(new DeviceFiles(state, warning -> {})
                        .load()
                        .get(0)
                        .grants()
                        .get(0)
                        .edits())
                .isEqualTo(new ContainerEdits(
                        Map.of("A", "b"),
                        List.of(new ContainerEdits.Mount("/h", "/c", true)),
                        List.of(new ContainerEdits.Device("/dev/h", "/dev/c", "rw")),
                        List.of("v/c=a"),
                        Map.of()));
    }
}

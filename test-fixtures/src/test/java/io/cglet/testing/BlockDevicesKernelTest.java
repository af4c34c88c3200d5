package io.cglet.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.machine.BlockDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

@RealKernel
class BlockDevicesKernelTest {
    @Test
    void aNodeAPathAndTheRootAliasNameTheirDisk() throws IOException {
        BlockDevice system = BlockDevice.parse(
                Files.readString(Path.of("/sys/block/vda/dev")).strip());
        BlockDevice spare = BlockDevice.parse(
                Files.readString(Path.of("/sys/block/vdb/dev")).strip());
        assertThat(BlockDevices.diskOf(Path.of("/dev/vdb"))).isEqualTo(spare);
        assertThat(BlockDevices.diskOf(Path.of("/etc/hostname"))).isEqualTo(system);
        assertThat(BlockDevices.diskOf(Path.of("/dev/root"))).isEqualTo(system);
        assertThatThrownBy(() -> BlockDevices.diskOf(Path.of("/run/systemd"))).hasMessageContaining("is on tmpfs");
    }
}

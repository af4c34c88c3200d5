package io.cglet.cgroupfs.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.BlockDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BlockDevicesTest {
    private static final Path DATA = Path.of("/data");

    @TempDir
    Path sys;

    @BeforeEach
    void twoDisks() throws IOException {
        device("sda", "8:0");
        Files.createFile(device("sda/sda2", "8:2").resolve("partition"));
        device("sdb", "8:16");
    }

    @Test
    void aPartitionStandsForItsDisk() throws IOException {
        BlockDevices devices = new BlockDevices(sys);
        assertThat(devices.wholeDisk(new BlockDevice(8, 2), DATA)).isEqualTo(new BlockDevice(8, 0));
        assertThat(devices.wholeDisk(new BlockDevice(8, 16), DATA)).isEqualTo(new BlockDevice(8, 16));
        assertThatThrownBy(() -> devices.wholeDisk(new BlockDevice(8, 32), DATA))
                .hasMessageContaining("8:32");
    }

    @Test
    void btrfsIsTracedToItsOnlyDevice() throws IOException {
        BlockDevices devices = new BlockDevices(sys);
        Files.createDirectories(sys.resolve("fs/btrfs/features"));
        btrfsMember("one", "sda/sda2");
        assertThat(devices.btrfsDevice("/dev/root", DATA)).isEqualTo(new BlockDevice(8, 2));
        btrfsMember("two", "sdb");
        assertThat(devices.btrfsDevice("/dev/sdb", DATA)).isEqualTo(new BlockDevice(8, 16));
        btrfsMember("two", "sda");
        assertThatThrownBy(() -> devices.btrfsDevice("/dev/sdb", DATA)).hasMessageContaining("/dev/sda, /dev/sdb");
    }

    @Test
    void largeDeviceNumbersAreSplitAsGlibcDoes() {
        assertThat(BlockDevices.decode(0x1001032cL)).isEqualTo(new BlockDevice(259, 65580));
    }

    @ParameterizedTest
    @CsvSource({"/no/such/path,does not exist", "/dev/null,character device", "/proc/uptime,is on proc"})
    void aPathWithoutADiskSaysWhy(Path path, String cause) {
        assertThatThrownBy(() -> BlockDevices.diskOf(path))
                .hasMessageStartingWith(path.toString())
                .hasMessageContaining(cause);
    }

    private Path device(String name, String number) throws IOException {
        Path folder = Files.createDirectories(sys.resolve("devices/" + name));
        Files.writeString(folder.resolve("dev"), number + "\n");
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("dev/block")).resolve(number), folder);
        return folder;
    }

    private void btrfsMember(String fileSystem, String name) throws IOException {
        Path device = sys.resolve("devices/" + name);
        Path members = Files.createDirectories(sys.resolve("fs/btrfs/" + fileSystem + "/devices"));
        Files.createSymbolicLink(members.resolve(device.getFileName()), device);
    }
}

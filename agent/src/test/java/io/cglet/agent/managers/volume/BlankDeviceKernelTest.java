package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.mounts.LinuxMounter;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.process.Command;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which devices are formatted, on loop devices of 300 MiB. */
@RealKernel
@Tag("storage")
class BlankDeviceKernelTest {
    private final Mounter mounter = new LinuxMounter();
    private Path image;
    private Path device;

    @BeforeEach
    void attach() throws Exception {
        image = Files.createTempFile(Path.of("/var/tmp"), "disk", "");
        device = Path.of(Guest.sh("truncate -s 300M $1; losetup --find --show $1", image));
    }

    @AfterEach
    void detach() throws Exception {
        Guest.sh("losetup -d $1; rm $2", device, image);
    }

    /** Any write changes one of these, and reading the device again would take long. */
    private String writes() throws Exception {
        return Guest.sh("sync $1; stat -c '%b %y' $2", device, image);
    }

    @Test
    void onlyZerosAreFormattedAndOnlyOnce() throws Exception {
        mounter.formatIfBlank(device, "ext4", (done, total) -> {});
        assertThat(Guest.sh("blkid -p -o value -s TYPE $1", device)).isEqualTo("ext4");
        String before = writes();

        mounter.formatIfBlank(device, "xfs", (done, total) -> {});
        assertThat(writes()).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 1 << 20, (300 << 20) - 1})
    void oneByteAnywhereIsData(long offset) throws Exception {
        Guest.sh("printf x | dd of=$1 bs=1 seek=$2 status=none", device, offset);
        String before = writes();

        assertThatThrownBy(() -> mounter.formatIfBlank(device, "ext4", (done, total) -> {}))
                .hasMessageContaining("is not blank");
        assertThat(writes()).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mkswap -q $1", "printf '\\125\\252' | dd of=$1 bs=1 seek=510 status=none"})
    void whatHasASignatureIsLeftAlone(String script) throws Exception {
        Guest.sh(script, device);
        String before = writes();

        mounter.formatIfBlank(device, "ext4", (done, total) -> {});
        assertThat(writes()).isEqualTo(before);
    }

    @Test
    void aFileSystemThatIsMadeWhileTheDeviceIsReadStays() throws Exception {
        mounter.formatIfBlank(
                device,
                "ext4",
                (done, total) -> new Command(
                                List.of("/sbin/mkfs.ext2", "-q", "-T", "largefile", device.toString()), Map.of())
                        .run("", Await.PATIENCE));

        assertThat(Guest.sh("blkid -p -o value -s TYPE $1", device)).isEqualTo("ext2");
    }
}

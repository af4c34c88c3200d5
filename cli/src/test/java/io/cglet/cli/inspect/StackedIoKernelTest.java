package io.cglet.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A device-mapper volume on an md mirror of two loop devices, whose files are on the root disk. */
@RealKernel
@Tag("inspect")
class StackedIoKernelTest {
    /** The guest has no dmsetup. These are the ioctls of linux/dm-ioctl.h, by their numbers. */
    private static final String DM = """
            import fcntl, struct, sys
            def call(number, target=b""):
                head = struct.pack("8I2IQ128s129s7x", 4, 0, 0, 312 + len(target), 312, len(target) > 0, 0, 0, 0, 0, 0, b"top", b"")
                fcntl.ioctl(open("/dev/mapper/control"), 0xc138fd00 + number, bytearray(head + target))
            if sys.argv[1] == "remove":
                call(4)
            else:
                call(3)
                call(9, struct.pack("2QiI16s16s", 0, 32768, 0, 0, b"linear", b"/dev/md0 0"))
                call(6)
            """;

    @Test
    void whatIsWrittenThroughFourLayersCountsOnce() throws Exception {
        assumeTrue(Guest.isV2(), "v1 may count only on disks with a limit");
        Path done = Path.of("/run/stacked-written");
        CgroupReader cgroups = CgroupReader.ofThisMachine();
        try {
            Guest.sh("""
                    modprobe -a loop raid1 dm_mod
                    echo md0 >/sys/module/md_mod/parameters/new_array
                    cd /sys/block/md0/md
                    echo none >metadata_version; echo raid1 >level; echo 2 >raid_disks
                    for slot in 0 1; do
                      dd if=/dev/zero of=/var/tmp/member$slot bs=1M count=16 conv=fsync status=none
                      loop=$(basename "$(losetup -f --show --direct-io=on /var/tmp/member$slot)")
                      cat /sys/block/$loop/dev >new_dev
                      echo 16384 >dev-$loop/size; echo $slot >dev-$loop/slot
                    done
                    echo 16384 >component_size; echo none >resync_start; echo active >array_state
                    udevadm settle; python3 -c "$1" create; udevadm settle
                    systemd-run -q --unit stacked -p IOAccounting=yes \\
                      sh -c "dd if=/dev/zero of=/dev/dm-0 bs=64k count=128 oflag=direct && touch $2; sleep 9999"
                    """, DM, done);
            Await.condition("the writes", () -> Files.exists(done));

            CgroupStats stats = cgroups.stats(CgroupPath.of("/system.slice/stacked.service"))
                    .orElseThrow();
            stats.io().forEach((disk, io) -> System.out.println(cgroups.nameOf(disk) + " " + io));
            assertThat(stats.io().values())
                    .filteredOn(it -> it.writtenBytes() >= 8 << 20)
                    .hasSizeGreaterThanOrEqualTo(4);
            assertThat(stats.totalIo().writtenBytes()).isBetween(8L << 20, 9L << 20);
        } finally {
            Guest.sh("""
                    set +e; systemctl stop stacked; udevadm settle; python3 -c "$1" remove; udevadm settle
                    echo clear >/sys/block/md0/md/array_state
                    for file in /var/tmp/member?; do losetup -d "$(losetup -nO NAME -j $file)"; done
                    rm -f /var/tmp/member? "$2"
                    """, DM, done);
        }
    }
}

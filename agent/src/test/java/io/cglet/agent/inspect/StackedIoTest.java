package io.cglet.agent.inspect;

import static io.cglet.agent.inspect.TestHost.MI;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.testing.MachineFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two volumes on a mirror of a partition of sda and all of sdb, beside the disk sdc. */
class StackedIoTest {
    @TempDir
    Path root;

    private void device(String name, String number, String... slaves) throws IOException {
        Path folder = Files.createDirectories(root.resolve("sys/block/" + name + "/slaves"))
                .getParent();
        Files.writeString(folder.resolve("dev"), number + "\n");
        Files.createSymbolicLink(
                Files.createDirectories(root.resolve("sys/dev/block")).resolve(number), folder);
        for (String slave : slaves) {
            Path lower = root.resolve("sys/block/" + slave);
            Files.createSymbolicLink(folder.resolve("slaves").resolve(lower.getFileName()), lower);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            through every layer        | 253:0=10 9:0=10 8:0=10 8:16=10         | 10
            through two volumes        | 253:0=10 253:1=5 9:0=15 8:0=15 8:16=15 | 15
            also straight to a member  | 9:0=10 8:0=13 8:16=10                  | 13
            not charged further down   | 253:0=10 8:32=2                        | 12
            on disks side by side      | 8:0=10 8:32=2                          | 12
            """)
    void eachWriteCountsOnce(String how, String mebibytesByDevice, long total) throws IOException {
        device("sda", "8:0");
        device("sda/sda2", "8:2");
        Files.writeString(root.resolve("sys/block/sda/sda2/partition"), "2\n");
        device("sdb", "8:16");
        device("sdc", "8:32");
        device("md0", "9:0", "sda/sda2", "sdb");
        device("dm-0", "253:0", "md0");
        device("dm-1", "253:1", "md0");
        new MachineFolder(root, CgroupVersion.V2)
                .cgroup("/db.service")
                .set(
                        "io.stat",
                        Arrays.stream(mebibytesByDevice.split(" ", -1))
                                .map(it -> it.split("=", -1))
                                .map(it -> it[0] + " rbytes=0 wbytes=" + Long.parseLong(it[1]) * MI + " rios=0 wios=1")
                                .collect(Collectors.joining("\n")));
        CgroupReader cgroups = CgroupReader.below(root);
        CgroupPath db = CgroupPath.of("/db.service");

        assertThat(cgroups.totalIo(db).writtenBytes()).as(how).isEqualTo(total * MI);
        assertThat(cgroups.stats(db).orElseThrow().totalIo()).isEqualTo(cgroups.totalIo(db));
    }
}

package io.cglet.cgroupfs.machine;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.IdSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HardwareFilesTest {
    @TempDir
    Path root;

    private void write(String file, String text) throws IOException {
        Path path = root.resolve("sys/" + file);
        Files.createDirectories(path.resolve("..").normalize());
        Files.writeString(path, text + "\n");
    }

    @Test
    void readsSiblingsThatAreNotAdjacentAndLeavesOutWhatIsOffline() throws IOException {
        write("devices/system/cpu/online", "0-2");
        for (int cpu = 0; cpu < 3; cpu++) {
            write("devices/system/cpu/cpu" + cpu + "/topology/thread_siblings_list", cpu == 1 ? "1,3" : "0,2");
            write("devices/system/cpu/cpu" + cpu + "/topology/core_siblings_list", "0-3");
        }

        Topology topology = new HardwareFiles(root).topology();

        assertThat(topology.cores()).map(IdSet::toString).containsExactly("0,2", "1");
        assertThat(topology.numaNodes()).isEqualTo(Map.of(0, IdSet.parse("0-2")));
        assertThat(topology.caches()).isEqualTo(topology.sockets()).hasSize(1);
    }

    @Test
    void onlyAPoolWithPagesCounts() throws IOException {
        write("kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "3");
        write("kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages", "0");

        assertThat(new HardwareFiles(root).hugePages()).isEqualTo(Map.of(new Bytes(2 << 20), new Bytes(6 << 20)));
    }

    @Test
    void theDiskAgreesWithJavasOwnView() throws IOException {
        DiskSpace disk = DiskSpace.of(root);

        assertThat(disk.capacity().value()).isEqualTo(Files.getFileStore(root).getTotalSpace());
        assertThat(disk.freeInodes()).isBetween(0L, disk.inodes());
    }
}

package io.cglet.cgroupfs.mounts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.OddNames;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CgroupMountsTest {
    private static final String V2 = "30 20 0:1 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
    private static final String V1 = """
            30 20 0:1 / /sys/fs/cgroup ro - tmpfs tmpfs ro
            31 30 0:2 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
            32 30 0:3 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
            33 30 0:4 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
            34 30 0:5 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd
            """;
    private static final String OWN = "4:cpuset:/\n3:cpu,cpuacct:/c\n2:memory:/a/b\n1:name=systemd:/a/b\n0::/a/b\n";

    static Stream<Arguments> tables() {
        return Stream.of(
                Arguments.of(V2, "V2 [/sys/fs/cgroup/a/b]"),
                Arguments.of(V2 + "40 1 0:9 / /run/net rw - cgroup none rw,net_cls\n", "V2 [/sys/fs/cgroup/a/b]"),
                Arguments.of(
                        V1,
                        "V1 [/sys/fs/cgroup/memory/a/b, /sys/fs/cgroup/cpu,cpuacct/a/b, /sys/fs/cgroup/cpuset/a/b, /sys/fs/cgroup/systemd/a/b]"),
                Arguments.of(
                        V1 + "35 30 0:6 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
                        "HYBRID [/sys/fs/cgroup/memory/a/b, /sys/fs/cgroup/cpu,cpuacct/a/b, /sys/fs/cgroup/cpuset/a/b, /sys/fs/cgroup/systemd/a/b, /sys/fs/cgroup/unified/a/b]"),
                Arguments.of("30 20 0:1 /a /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n", "V2 [/sys/fs/cgroup/b]"),
                Arguments.of("30 20 0:1 / /my\\040cg\\134 rw - cgroup2  rw\n", "V2 [/my cg\\/a/b]"),
                // A writable subtree beats a read-only whole, but not if we are outside it.
                Arguments.of(V2.replace("rw sh", "ro sh") + "31 1 0:1 /a /mine rw - cgroup2 none rw\n", "V2 [/mine/b]"),
                Arguments.of(
                        V2.replace("rw sh", "ro sh") + "31 1 0:1 /z /theirs rw - cgroup2 none rw\n",
                        "V2 [/sys/fs/cgroup/a/b]"),
                // Covered mounts, at the same place and above.
                Arguments.of(V2 + "31 30 0:1 /a /sys/fs/cgroup rw - cgroup2 none rw\n", "V2 [/sys/fs/cgroup/b]"),
                Arguments.of(V1 + "40 30 0:7 / /sys/fs/cgroup rw - cgroup2 none rw\n", "V2 [/sys/fs/cgroup/a/b]"),
                // One mount from outside our cgroup namespace, and one from inside.
                Arguments.of(
                        V2.replace("0:1 /", "0:1 /../..") + "31 1 0:1 / /cg rw - cgroup2 none rw\n", "V2 [/cg/a/b]"));
    }

    @ParameterizedTest
    @MethodSource("tables")
    void findsTheModeAndTheDirectories(String mountinfo, String expected) throws IOException {
        CgroupMounts mounts = CgroupMounts.parse(mountinfo, OWN);
        assertThat(mounts.mode() + " " + directories(mounts, "/a/b")).isEqualTo(expected);
    }

    private static List<String> directories(CgroupMounts mounts, String path) {
        return mounts.hierarchies().stream()
                .map(mount -> mount.directory(CgroupPath.of(path)).orElseThrow().toString())
                .toList();
    }

    @Test
    void saysWhyNothingIsUsable() {
        assertThatThrownBy(() -> CgroupMounts.parse("1 1 0:1 / / rw - ext4 /dev/sda rw\n", OWN))
                .hasMessageContaining("none is mounted");
        assertThatThrownBy(() -> CgroupMounts.parse(V2.replace("0:1 /", "0:1 /.."), OWN))
                .hasMessageContaining("another cgroup namespace");
    }

    @Test
    void anchorsEachHierarchyAtTheProcess() throws IOException {
        assertThat(directories(CgroupMounts.parse(V1, OWN).anchoredAt(OWN), "/a/b/pods"))
                .containsExactly(
                        "/sys/fs/cgroup/memory/a/b/pods",
                        "/sys/fs/cgroup/cpu,cpuacct/c/pods",
                        "/sys/fs/cgroup/cpuset/pods",
                        "/sys/fs/cgroup/systemd/a/b/pods");
    }

    @ParameterizedTest
    @CsvSource({"0::/, /", "0::/a:b/c, /a:b/c", "0::/..a, /..a", "0::/../a,", "0::/a (deleted),", "1:memory:/a,"})
    void readsAProcessesPlace(String line, String expected) throws IOException {
        assertThat(CgroupMounts.parse(V2, OWN).primary().placeOf(line + "\n").map(CgroupPath::toString))
                .isEqualTo(Optional.ofNullable(expected));
    }

    /** As mountinfo writes it. */
    private static String escaped(String text) {
        return text.replace("\\", "\\134").replace(" ", "\\040").replace("\t", "\\011");
    }

    @Test
    void noNameOfAFolderOrACgroupHidesAMount() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 1000; round++) {
            String point = "/cg/" + OddNames.next(random);
            CgroupPath top = CgroupPath.ROOT.child(OddNames.next(random));
            String other = escaped(OddNames.next(random));
            String table = "20 20 8:1 / / rw - ext4 /dev/vda rw\n"
                    + "21 20 0:9 /%s /mnt/%s rw shared:1 master:2 - fuse.%s %s rw\n"
                            .formatted(other, other, other, other)
                    + "30 20 0:1 %s %s rw - cgroup2 %s rw\n".formatted(escaped(top.toString()), escaped(point), other);

            assertThat(CgroupMounts.parse(table, "0::" + top + "\n").hierarchies())
                    .containsExactly(new Hierarchy(Set.of(""), Path.of(point), top, false));
        }
    }
}

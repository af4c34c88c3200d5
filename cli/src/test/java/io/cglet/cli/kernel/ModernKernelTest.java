package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What needs Linux 6.6, a systemd that has huge pages counted as memory, containerd 2.1 and runc 1.3. */
@Tag("modern")
class ModernKernelTest extends SharedAgentTest {
    @BeforeAll
    void start() throws Exception {
        Guest.sh("echo 64 >/proc/sys/vm/nr_hugepages");
        agent = Containerd.agent("cgroupfs", "").start();
    }

    @Override
    protected void stop() throws Exception {
        super.stop();
        Guest.sh("echo 0 >/proc/sys/vm/nr_hugepages");
        Containerd.assertNothingLeft();
    }

    /** Touches each page of 64 MiB, mapped with MAP_HUGETLB. */
    private static TestPod usingHugePages(String name) {
        return TestPod.onHost(name)
                .running("""
                        exec python3 -Suc 'import mmap, time
                        pages = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE | 0x40000)
                        pages[::2 << 20] = b"x" * 32
                        print("touched"); time.sleep(9999)'""")
                .limit("memory", "32Mi")
                .limit("hugepages-2Mi", "64Mi")
                .neverRestarted();
    }

    @Test
    void aPodMayUseAllOfItsHugePagesBesideItsMemory() throws Exception {
        agent.write(usingHugePages("host"));
        agent.write(usingHugePages("image").inImage());

        for (String name : List.of("host", "image")) {
            Cgroup cgroup = agent.cgroup(name, "app");
            Await.value("the pages of " + name, () -> agent.logs(name), "touched"::equals);
            assertThat(cgroup.memoryBytes())
                    .as("what the kernel counts as memory")
                    .isGreaterThan(64 << 20);
            assertThat(List.of(cgroup.read("memory.max"), cgroup.parent().read("memory.max")))
                    .containsOnly(Integer.toString(96 << 20));
            assertThat(CgroupReader.ofThisMachine()
                            .workingSet(CgroupPath.of(cgroup.path().toString()))
                            .orElseThrow()
                            .value())
                    .as("what eviction holds against the request")
                    .isBetween(1L, 32L << 20);
        }
    }

    @Test
    void aPodGetsItsOwnUsersAnImageVolumeAndARecursivelyReadOnlyMount() throws Exception {
        Path data = agent.folder().resolve("data");
        Guest.sh("mkdir -p \"$1/inner\"; mount -t tmpfs none \"$1/inner\"", data);
        try {
            agent.run(TestPod.ofImage("new", Containerd.IMAGE)
                    .running(TestPod.IDLE)
                    .spec("""
                    hostUsers: false
                    securityContext: {supplementalGroupsPolicy: Strict, supplementalGroups: [9]}
                    volumes:
                    - {name: scratch, emptyDir: {}}
                    - {name: data, hostPath: {path: %s}}
                    - {name: tools, image: {reference: "%s"}}
                    """.formatted(data, Containerd.IMAGE))
                    .container("""
                    securityContext: {procMount: Unmasked}
                    volumeMounts:
                    - {name: scratch, mountPath: /scratch}
                    - {name: data, mountPath: /shallow, readOnly: true}
                    - {name: data, mountPath: /deep, readOnly: true, recursiveReadOnly: Enabled}
                    - {name: tools, mountPath: /tools}
                    """));

            assertThat(Guest.sh("ps -o uid= -p $1", agent.pid("new", "app"))).isEqualTo("65536");
            assertThat(agent.exec("new", """
                    id -u; id -G; touch /scratch/f; stat -c %u /scratch/f; test -f /proc/keys && echo unmasked
                    ls /tools/bin/busybox; touch /tools/f 2>&1 || true
                    awk '$2 ~ /inner$/ { print $2, substr($4, 1, 2) }' /proc/mounts | sort
                    """).lines())
                    .containsExactly(
                            "0",
                            "0 9",
                            "0",
                            "unmasked",
                            "/tools/bin/busybox",
                            "touch: /tools/f: Read-only file system",
                            "/deep/inner ro",
                            "/shallow/inner rw");
        } finally {
            agent.removeAll();
            Guest.sh("umount \"$1/inner\"", data);
        }
    }
}

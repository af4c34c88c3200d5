package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What only root under systemd shows of a host pod's mounts: a real tmpfs, other users, and a shared root. */
class HostVolumesKernelTest extends SharedAgentTest {
    @BeforeAll
    void start() throws Exception {
        agent = new TestAgent("");
        agent.start();
    }

    private static String mountsOfMachine() throws Exception {
        return Files.readString(Path.of("/proc/self/mountinfo"));
    }

    @Test
    void anotherUserHasItsVolumesUnderAReadOnlyRootAndNothingStays() throws Exception {
        agent.run(TestPod.onHost("user").running(TestPod.IDLE).spec("""
                        securityContext: {runAsUser: 1000, fsGroup: 2000}
                        volumes:
                        - {name: memory, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
                        - {name: facts, downwardAPI: {defaultMode: 256, items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
                        """).container("""
                        securityContext: {readOnlyRootFilesystem: true}
                        workingDir: /pod-data
                        volumeMounts:
                        - {name: memory, mountPath: /pod-data}
                        - {name: facts, mountPath: /var/run/pod-facts/all}
                        - {name: facts, mountPath: /etc/pod-name, subPath: name}
                        """));

        assertThat(agent.exec("user", "cat /etc/pod-name /run/pod-facts/all/name; touch own; stat -c ' %u:%g' own"))
                .isEqualTo("useruser 1000:2000");
        assertThat(agent.exec("user", "head -c 2M /dev/zero 2>&1 >big || touch /var/tmp/no 2>&1 || true"))
                .contains("No space left", "Read-only file system");
        assertThat(agent.exec("user", "echo last >/dev/termination-log; cat /dev/termination-log"))
                .isEqualTo("last");
        assertThat(mountsOfMachine()).doesNotContain("pod-data", "pod-facts", "pod-name", "subpaths", "host-mounts");
        assertThat(Path.of("/pod-data")).doesNotExist();
        assertThat(Path.of("/etc/pod-name")).doesNotExist();

        agent.remove("user");
        Await.until(() -> {
            assertThat(Path.of("/run/pod-facts")).doesNotExist();
            assertThat(agent.stateDir().resolve("sandboxes")).isEmptyDirectory();
        });
    }

    @Test
    void mountsPropagateFromTheMachineWhereAskedAndNeverToIt() throws Exception {
        Path shared = agent.folder().resolve("shared");
        Path later = Files.createDirectories(shared.resolve("later"));
        agent.run(TestPod.onHost("follower")
                .running(TestPod.IDLE)
                .spec("volumes: [{name: v, hostPath: {path: '%s'}}]".formatted(shared))
                .container("""
                        volumeMounts:
                        - {name: v, mountPath: /pod-follows, mountPropagation: HostToContainer}
                        - {name: v, mountPath: /pod-private}
                        """));

        Guest.sh("mount -t tmpfs later \"$1\"; touch \"$1/seen\"", later);
        try {
            assertThat(agent.exec("follower", "ls /pod-follows/later")).isEqualTo("seen");
            assertThat(agent.exec("follower", "ls " + later)).isEqualTo("seen");
            assertThat(agent.exec("follower", "ls /pod-private/later")).isEmpty();
        } finally {
            Guest.sh("umount \"$1\"", later);
        }
        assertThat(agent.exec("follower", "mount -t tmpfs of-the-pod /pod-follows/later && echo mounted"))
                .isEqualTo("mounted");
        assertThat(mountsOfMachine()).doesNotContain("of-the-pod");
    }
}

package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Folders;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.SharedImageAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** That volumes lose nothing and leak nothing, with real mounts. */
@Tag("more-images")
class VolumesKernelTest extends SharedImageAgentTest {
    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent("cgroupfs", "").start();
    }

    private String mounts() throws Exception {
        return Guest.sh("grep \"$1\" /proc/mounts || true", agent.stateDir());
    }

    private void awaitRestart(String name, int count) throws Exception {
        agent.awaitPod(
                name,
                it -> TestAgent.status(it).path("restartCount").asInt() == count
                        && TestAgent.status(it).path("state").has("running"));
    }

    @Test
    void neitherRemovingNorMeasuringEntersABindMountOfTheSameFileSystem() throws Exception {
        Path data = agent.folder().resolve("users-data");
        Path tree = agent.folder().resolve("tree");
        Guest.sh("""
                mkdir -p "$1" "$2/in/folder" "$2/own"; head -c 1M /dev/urandom >"$1/precious"; touch "$2/file" "$2/own/file"
                mount --bind "$1" "$2/in/folder"; mount --bind "$1/precious" "$2/file"
                """, data, tree);
        try {
            assertThat(DiskUse.of(tree).bytes()).isLessThan(100_000);
            assertThatThrownBy(() -> Folders.remove(tree)).hasMessageContaining("something is mounted on " + tree);
            assertThatThrownBy(() -> Folders.remove(tree.resolve("in/folder"))).hasMessageContaining("mounted");
            assertThatThrownBy(() -> Folders.remove(tree.resolve("file"))).hasMessageContaining("mounted");
        } finally {
            Guest.sh("umount \"$1/in/folder\" \"$1/file\"", tree);
        }

        assertThat(data.resolve("precious")).hasSize(1 << 20);
        assertThat(tree.resolve("own")).doesNotExist();
        Folders.remove(tree);
        assertThat(tree).doesNotExist();
    }

    @Test
    void theNextAgentUnmountsALeftoverSubPathAndRestartsWithVolumesWhoseObjectsAreGone() throws Exception {
        Path data = agent.folder().resolve("data");
        Guest.sh(
                "mkdir -p \"$1/inner\"; mount -t tmpfs none \"$1/inner\"; touch \"$1/precious\" \"$1/inner/too\"",
                data);
        agent.write("objects", """
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: plain}},
                 {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hidden}}]}""");
        agent.run(pod("keeper", TestPod.IDLE)
                .spec("volumes: [{name: c, configMap: {name: c}}, {name: s, secret: {secretName: s}}]")
                .container("volumeMounts: [{name: c, mountPath: /c}, {name: s, mountPath: /s, subPath: key}]"));
        long pid = agent.pid("keeper", "app");
        Path podFolder = agent.stateDir()
                .resolve("sandboxes/" + agent.pod("keeper").at("/metadata/uid").asText());
        Guest.sh("rm \"$1/objects.json\"", agent.pods());
        assertThat(agent.awaitEvents("keeper", "FailedMount").get(0)).contains("not found");

        agent.signal("KILL");
        agent.awaitExit();
        // As an agent leaves it that dies while it starts a container.
        Guest.sh("mkdir -p \"$2/subpaths/app/0\"; mount --rbind \"$1\" \"$2/subpaths/app/0\"", data, podFolder);
        agent.start();
        assertThat(mounts()).doesNotContain("subpaths");
        Guest.sh("kill -9 $1", pid);
        awaitRestart("keeper", 1);

        assertThat(agent.exec("keeper", "cat /c/key /s")).isEqualTo("plainhidden");
        agent.remove("keeper");
        assertThat(data.resolve("precious")).exists();
        assertThat(data.resolve("inner/too")).exists();
        Guest.sh("umount \"$1/inner\"", data);
    }

    @Test
    void aSecretThatAnEditTakesAwayIsUnmountedOnceItsContainerHasEnded() throws Exception {
        agent.write("objects", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hidden}}");
        String script = "trap 'sleep 5; cat /s/key >>/d/last; exit' TERM; touch /d/up; sleep 9999 & wait";
        agent.run(pod("edited", script)
                .spec("terminationGracePeriodSeconds: 60")
                .spec("volumes: [{name: d, emptyDir: {}}, {name: s, secret: {secretName: s}}]")
                .container("volumeMounts: [{name: d, mountPath: /d}, {name: s, mountPath: /s}]"));
        agent.exec("edited", "until [ -e /d/up ]; do sleep 1; done");
        assertThat(mounts()).contains("secret~memory/s tmpfs");
        boolean hasNoSwap =
                Guest.sh("printf '6.4\\n%s\\n' \"$(uname -r)\" | sort -V").startsWith("6.4\n");
        assertThat(mounts().contains("noswap")).as(mounts()).isEqualTo(hasNoSwap);
        assertThat(Guest.sh("find \"$1\"/sandboxes -xdev -type f -exec grep -l hidden {} + || true", agent.stateDir()))
                .isEmpty();

        agent.write(pod("edited", TestPod.IDLE)
                .spec("terminationGracePeriodSeconds: 60")
                .spec("volumes: [{name: d, emptyDir: {}}]")
                .container("volumeMounts: [{name: d, mountPath: /d}]"));
        awaitRestart("edited", 1);

        assertThat(agent.exec("edited", "cat /d/last")).isEqualTo("hidden");
        Await.value("the Secret to go", this::mounts, String::isEmpty);
    }

    @Test
    void whatIsWrittenToTheHostsFileOrTheTerminationLogCountsAsStorage() throws Exception {
        agent.write(pod("hosts", "head -c 3000000 /dev/zero >>/etc/hosts; " + TestPod.IDLE)
                .limit("ephemeral-storage", "1Mi"));
        agent.write(pod("message", "head -c 3000000 /dev/zero >/dev/termination-log; " + TestPod.IDLE)
                .limit("ephemeral-storage", "1Mi"));

        assertThat(agent.awaitEvents("hosts", "Evicted").get(0)).contains("ephemeral");
        assertThat(agent.awaitEvents("message", "Evicted").get(0)).contains("ephemeral");
    }
}

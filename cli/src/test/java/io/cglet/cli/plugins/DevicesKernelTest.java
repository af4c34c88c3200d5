package io.cglet.cli.plugins;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.plugin.RootDir;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import io.cglet.wire.DeviceApi;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The plugin's devices a and b are two loop devices, which begin with their names and which only root may open. */
@RealKernel
class DevicesKernelTest {
    private final Map<String, String> paths = new TreeMap<>();

    @AutoClose
    private TestAgent agent;

    @AutoClose
    private SmallDevicePlugin plugin;

    private void start(TestAgent made, BiConsumer<String, DeviceApi.ContainerAllocateResponse.Builder> edits)
            throws Exception {
        agent = made.start();
        for (String id : List.of("a", "b")) {
            paths.put(
                    id,
                    Guest.sh(
                            "printf $2 >$1/$2; truncate -s 1M $1/$2; losetup --find --show $1/$2", agent.folder(), id));
        }
        RootDir root = new RootDir(agent.stateDir().resolve("kubelet"));
        Await.condition("kubelet.sock", () -> Files.exists(root.kubeletSocket()));
        plugin = new SmallDevicePlugin(List.of("a", "b"), edits);
        plugin.register(root);
    }

    @AfterEach
    void leaveNothing() throws Exception {
        Guest.sh("losetup -d $1; rm -f /var/run/cdi/card.yaml", String.join(" ", paths.values()));
        agent.stop();
        assertThat(Path.of("/dev/card")).doesNotExist();
    }

    private void asReadOnlyNode(String id, DeviceApi.ContainerAllocateResponse.Builder given) {
        given.addDevices(DeviceApi.DeviceSpec.newBuilder()
                .setHostPath(paths.get(id))
                .setContainerPath("/dev/card")
                .setPermissions("r"));
    }

    private static TestPod withCard(TestPod pod) {
        return pod.limit(SmallDevicePlugin.RESOURCE, "1");
    }

    /** Prints what it reads from its own device, whether it can write to it, and what it reads from the nodes that the setup names. */
    private static String look(String setup) {
        return setup + "; read1() { head -c1 $1 2>/dev/null || printf -; }; echo $(read1 /dev/card)"
                + " $( (printf x >/dev/card) 2>/dev/null && echo written || echo -) $(read1 $1) $(read1 $2); "
                + TestPod.IDLE;
    }

    private String seenBy(String pod) throws Exception {
        agent.awaitPod(pod, it -> TestAgent.status(it).path("state").has("running"));
        return Await.value("the log of " + pod, () -> agent.logs(pod), log -> !log.isEmpty());
    }

    /** Even with a node of its own making, which root in a container may make. */
    private TestPod fromImage(String name) throws Exception {
        String numbers = Guest.sh("stat -c '%Hr %Lr' $1", String.join(" ", paths.values()));
        String[] each = numbers.split("\n", -1);
        return TestPod.ofImage(name, Containerd.IMAGE)
                .spec("hostNetwork: true")
                .running(look("mknod /dev/a b " + each[0] + " && mknod /dev/b b " + each[1]
                        + " || exit 1; set -- /dev/a /dev/b"));
    }

    @Test
    @Tag("images")
    void aDeviceReachesOnlyItsOwnPodAlsoAfterTheAgentIsKilled() throws Exception {
        start(Containerd.agent("cgroupfs", ""), this::asReadOnlyNode);
        agent.write(withCard(fromImage("first")));
        assertThat(seenBy("first")).isEqualTo("b - - b");

        agent.signal("KILL");
        agent.awaitExit();
        agent.write(withCard(fromImage("second")));
        agent.write(fromImage("without"));
        agent.start();
        plugin.listen(new RootDir(agent.stateDir().resolve("kubelet"))
                .pluginsRegistry()
                .resolve("card.sock"));

        assertThat(seenBy("second")).isEqualTo("a - a -");
        assertThat(seenBy("without"))
                .as("it writes only to a plain file of its own /dev")
                .isEqualTo("- written - -");
        assertThat(TestAgent.status(agent.pod("first")).path("restartCount").asInt())
                .isZero();
    }

    @Test
    @Tag("more-images")
    void aCdiDeviceReachesAPodFromAnImageAndAHostPodThatIsNotRoot() throws Exception {
        start(
                Containerd.agent("cgroupfs", ""),
                (id, given) ->
                        given.addCdiDevices(DeviceApi.CDIDevice.newBuilder().setName("example.com/card=" + id)));
        Files.writeString(
                Files.createDirectories(Path.of("/var/run/cdi")).resolve("card.yaml"),
                "cdiVersion: 0.5.0\nkind: example.com/card\ndevices:\n"
                        + paths.entrySet().stream()
                                .map(it ->
                                        "- {name: %s, containerEdits: {deviceNodes: [{path: /dev/card, hostPath: %s, permissions: r}]}}\n"
                                                .formatted(it.getKey(), it.getValue()))
                                .collect(Collectors.joining()));
        agent.write(withCard(fromImage("image")));
        if (Guest.sh("containerd --version").matches("\\S+ \\S+ v?1\\..*")) {
            assertThat(agent.awaitEvents("image", "CannotEnforce").get(0))
                    .contains("CDI device example.com/card=b needs containerd");
        } else {
            assertThat(seenBy("image")).isEqualTo("b - - b");
        }

        TestPod host = TestPod.onHost("host").running(look("set -- " + String.join(" ", paths.values())));
        agent.write(withCard(host));
        assertThat(agent.awaitEvents("host", "Failed").get(0)).contains("/dev/card is to be read-only");
        agent.write(host.spec("securityContext: {runAsUser: 1000}"));
        assertThat(seenBy("host")).isEqualTo("a - - -");
    }

    @Test
    @Tag("numa")
    void cpusMemoryAndTheDeviceAreOnOneNumaNode() throws Exception {
        start(new TestAgent("""
                cpuManagerPolicy: static
                reservedSystemCPUs: '0'
                topologyManagerPolicy: single-numa-node
                memoryManagerPolicy: Static
                reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]"""), (id, given) -> {});
        String script =
                "echo $CARDS $(sed -n 's/^\\(Cpus\\|Mems\\)_allowed_list://p' /proc/self/status); " + TestPod.IDLE;

        agent.write(withCard(TestPod.onHost("shares").running(script))
                .limit("cpu", "500m")
                .limit("memory", "32Mi"));
        assertThat(seenBy("shares")).isEqualTo("a 0-7 0");
        agent.write(withCard(TestPod.onHost("pinned").running(script))
                .limit("cpu", "2")
                .limit("memory", "32Mi"));
        assertThat(seenBy("pinned")).isEqualTo("b 4-5 1");
    }
}

package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.cli.plugins.SmallDevicePlugin;
import io.cglet.testing.Await;
import io.cglet.wire.PodResourcesApi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A plugin on a real socket, and an agent in a JVM of its own. */
class DevicePluginTest {
    private static final String CARD = "resources: {limits: {example.com/card: 1}}";
    private static final String SCRIPT = "echo has $CARDS; exec sleep 999";
    private static final String HEALTH = "/status/containerStatuses/0/allocatedResourcesStatus/0/resources/0/health";

    @TempDir
    Path folder;

    private static boolean hasLoadedGrpc(Process agent) throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        String classes = Programs.run(
                        List.of(jcmd, Long.toString(agent.pid()), "VM.class_hierarchy"), Map.of(), "", Await.PATIENCE)
                .out();
        assertThat(classes).contains("io.cglet.agent.base.plugin.ServiceSocket");
        return classes.contains("io.grpc") || classes.contains("io.netty") || classes.contains("io.cglet.wire");
    }

    @Test
    void aPluginRegistersEitherWayAndNoDeviceGoesToTwoPodsAcrossACrashOfEither() throws Exception {
        RootDir root = new RootDir(folder.resolve("root"));
        try (SimulatedNode node = new SimulatedNode(folder);
                SmallDevicePlugin plugin = new SmallDevicePlugin(List.of("a", "b"), (id, given) -> {})) {
            node.write("first", SimulatedNode.pod("first", SCRIPT, "", CARD));
            Process agent = node.start("daemon", "--root-dir", root.path().toString());
            node.await("first", "/status/reason", "OutOfexample.com/card");
            assertThat(hasLoadedGrpc(agent)).isFalse();

            checkRefusals(root);
            plugin.register(root);
            Await.until(() -> assertThat(node.cglet("logs", "first").out()).isEqualTo("has b\n"));
            plugin.list("b");
            node.await("first", HEALTH, "Unhealthy");
            checkViews(node);
            checkPodResources(root);

            agent.destroyForcibly().waitFor();
            plugin.close();
            node.write("second", SimulatedNode.pod("second", SCRIPT, "", CARD));
            node.start("daemon", "--root-dir", root.path().toString());
            node.await("second", "/status/reason", "DevicesUnavailable");
            node.await("first", HEALTH, "Unknown");

            plugin.listen(root.pluginsRegistry().resolve("card.sock"));
            Await.until(() -> assertThat(node.cglet("logs", "second").out()).isEqualTo("has a\n"));
            assertThat(plugin.preStarted).containsExactly("b", "a");
            node.await("first", "/status/containerStatuses/0/restartCount", "0");

            plugin.close();
            node.awaitEvent("DevicePluginLost");
            assertThat(node.output()).doesNotContain("Exception");
        }
    }

    private static void checkRefusals(RootDir root) {
        assertThatThrownBy(() -> SmallDevicePlugin.register(root, "v1alpha", "card.sock", "example.com/card"))
                .hasMessageContaining("it speaks [v1alpha]");
        assertThatThrownBy(() -> SmallDevicePlugin.register(root, "v1beta1", "card.sock", "memory"))
                .hasMessageContaining("not the name of an extended resource");
        assertThatThrownBy(() -> SmallDevicePlugin.register(root, "v1beta1", "../card.sock", "example.com/card"))
                .hasMessageContaining("not the name of a socket");
    }

    private static void checkViews(SimulatedNode node) throws IOException {
        JsonNode status = Json.MAPPER
                .readTree(node.cglet("get", "node", "-o", "json").out())
                .path("status");
        assertThat(Stream.of("capacity", "allocatable")
                        .map(it -> status.path(it).path("example.com/card").asText()))
                .containsExactly("2", "1");
        assertThat(node.cglet("get", "node").out())
                .containsPattern(
                        "example.com/card +a +Healthy +0 +-\nexample.com/card +b +Unhealthy +1 +default/first/app");
        assertThat(node.cglet("describe", "pod", "first").out())
                .containsPattern("Device: +example.com/card b: Unhealthy");
        assertThat(node.cglet("explain", "first").out())
                .containsPattern("device +example.com/card b: Unhealthy, NUMA node 1");
        assertThat(node.cglet("plan", node.pods.toString(), "--cgroup", "v2", "-o", "json")
                        .out())
                .containsPattern("\"admitted\" ?: true");
    }

    private static void checkPodResources(RootDir root) {
        String service = "v1.PodResourcesLister/";
        var none = PodResourcesApi.Empty.getDefaultInstance();
        try (PluginClient client = new PluginClient(root.podResources().resolve("kubelet.sock"), Runnable::run)) {
            var pod = client.call(
                            Rpc.of(
                                    service + "List",
                                    PodResourcesApi.Empty.class,
                                    PodResourcesApi.ListPodResourcesResponse.class),
                            none,
                            Await.PATIENCE)
                    .join()
                    .getPodResources(0);
            assertThat(pod.getContainers(0).getDevices(0).getDeviceIdsList()).containsExactly("b");
            assertThat(pod.getContainers(0)
                            .getDevices(0)
                            .getTopology()
                            .getNodes(0)
                            .getId())
                    .isOne();

            var get = Rpc.of(
                    service + "Get",
                    PodResourcesApi.GetPodResourcesRequest.class,
                    PodResourcesApi.GetPodResourcesResponse.class);
            var request = PodResourcesApi.GetPodResourcesRequest.newBuilder().setPodNamespace("default");
            assertThat(client.call(get, request.setPodName("first").build(), Await.PATIENCE)
                            .join()
                            .getPodResources())
                    .isEqualTo(pod);
            assertThatThrownBy(client.call(get, request.setPodName("other").build(), Await.PATIENCE)::join)
                    .hasMessageContaining("not found");

            var allocatable = Rpc.of(
                    service + "GetAllocatableResources",
                    PodResourcesApi.Empty.class,
                    PodResourcesApi.AllocatableResourcesResponse.class);
            assertThat(client.call(allocatable, none, Await.PATIENCE).join().getDevicesList())
                    .map(it -> it.getDeviceIds(0))
                    .containsExactly("a");
        }
    }

    @Test
    void aPlanForAnotherMachinePlacesMemoryOnItsNumaNodes() throws IOException {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            Path config = Files.writeString(
                    folder.resolve("config.yaml"),
                    "{memoryManagerPolicy: Static, reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]}");
            node.write("big", SimulatedNode.pod("big", SCRIPT, "", "resources: {limits: {cpu: 1, memory: 4Gi}}"));

            String plan = node.cglet(
                            "plan",
                            node.pods.toString(),
                            "--config",
                            config.toString(),
                            "--cgroup",
                            "v2",
                            "--topology",
                            "2x2x1",
                            "--capacity",
                            "memory=8Gi",
                            "-o",
                            "json")
                    .out();

            assertThat(Json.MAPPER
                            .readTree(plan)
                            .at("/pods/0/containers/0/files/cpuset.mems")
                            .asText())
                    .isEqualTo("1");
        }
    }
}

package io.cglet.agent.managers.dra;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.FakePluginServer;
import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.pods.devices.PodClaims;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.testing.Await;
import io.cglet.wire.DraApi;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ForkJoinPool;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Against a driver on a real socket. */
class DraDriverClientTest {
    @TempDir
    Path dir;

    private static AllocatedClaim claim(String name) {
        return new AllocatedClaim(
                name + "-uid", new NamespacedName("team", name), List.of("gpu.example.com"), List.of());
    }

    private static DraApi.NodePrepareResourcesResponse prepare(DraApi.ClaimsRequest request) {
        DraApi.Claim claim = request.getClaims(0);
        var result = DraApi.NodePrepareResourceResponse.newBuilder()
                .setError(claim.getName().equals("bad") ? "no such card" : "")
                .addDevices(DraApi.Device.newBuilder()
                        .setPoolName(claim.getNamespace())
                        .setDeviceName("gpu-0")
                        .addRequestNames("gpu")
                        .addCdiDeviceIds("example.com/gpu=0"));
        return DraApi.NodePrepareResourcesResponse.newBuilder()
                .putClaims(claim.getName().equals("skipped") ? "other" : claim.getUid(), result.build())
                .build();
    }

    @ParameterizedTest
    @ValueSource(strings = {"v1.DRAPlugin", "v1beta1.DRAPlugin"})
    void preparesUnpreparesAndFollowsHealthAndTheConnection(String service) throws Exception {
        // Too long for an address, so the driver binds through a link, as it would through a container's mount.
        Path folder = Files.createDirectories(dir.resolve("x".repeat(120)));
        String methods = "k8s.io.kubelet.pkg.apis.dra." + service;
        List<Boolean> connections = new CopyOnWriteArrayList<>();
        List<DraRegistry.Report> reports = new CopyOnWriteArrayList<>();
        var health = DraApi.DeviceHealth.newBuilder()
                .setDevice(
                        DraApi.DeviceIdentifier.newBuilder().setPoolName("team").setDeviceName("gpu-0"))
                .setHealth(DraApi.HealthStatus.UNHEALTHY)
                .setMessage("hot");
        DraDriverClient client = new DraDriverClient(
                new Plugin("DRAPlugin", "gpu.example.com", folder.resolve("dra.sock"), List.of(service)),
                service,
                ForkJoinPool.commonPool(),
                new Measurements());
        try (FakePluginServer driver = new FakePluginServer(
                        Files.createSymbolicLink(dir.resolve("l"), folder).resolve("dra.sock"))
                .on(
                        Rpc.of(
                                methods + "/NodePrepareResources",
                                DraApi.ClaimsRequest.class,
                                DraApi.NodePrepareResourcesResponse.class),
                        DraDriverClientTest::prepare)
                .on(
                        Rpc.of(
                                methods + "/NodeUnprepareResources",
                                DraApi.ClaimsRequest.class,
                                DraApi.NodeUnprepareResourcesResponse.class),
                        request -> DraApi.NodeUnprepareResourcesResponse.newBuilder()
                                .putClaims("good-uid", DraApi.NodeUnprepareResourceResponse.getDefaultInstance())
                                .build())
                .onStream(
                        Rpc.of(
                                "v1alpha1.DRAResourceHealth/NodeWatchResources",
                                DraApi.NodeWatchResourcesRequest.class,
                                DraApi.NodeWatchResourcesResponse.class),
                        (any, out) -> out.onNext(DraApi.NodeWatchResourcesResponse.newBuilder()
                                .addDevices(health)
                                .build()))
                .start()) {
            client.watch(connections::add, reports::addAll);

            assertThat(client.prepare(claim("good")).join())
                    .containsExactly(new PodClaims.Device(
                            "good-uid",
                            "gpu.example.com",
                            "team",
                            "gpu-0",
                            List.of("gpu"),
                            List.of("example.com/gpu=0")));
            assertThatThrownBy(client.prepare(claim("bad"))::join)
                    .hasMessageEndingWith("for ResourceClaim bad: no such card");
            assertThatThrownBy(client.prepare(claim("skipped"))::join).hasMessageEndingWith("leaves the claim out");
            client.unprepare(claim("good")).join();
            assertThatThrownBy(client.unprepare(claim("skipped"))::join).hasMessageEndingWith("leaves the claim out");
            Await.until(() -> assertThat(reports)
                    .containsExactly(new DraRegistry.Report(
                            "team",
                            "gpu-0",
                            new PodClaims.Health(DeviceHealth.UNHEALTHY, "hot"),
                            Duration.ofSeconds(30))));

            driver.kill();
            Await.until(() -> assertThat(connections).contains(true).endsWith(false));
            assertThatThrownBy(client.prepare(claim("good"))::join).hasMessageContaining("UNAVAILABLE");
        } finally {
            client.close();
        }
    }
}

package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Int32Value;
import com.google.protobuf.StringValue;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.SharedImageAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ServerCalls;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What fewer pods and nodes ask for, with the real containerd. */
@Tag("more-images")
class ImageOptionsKernelTest extends SharedImageAgentTest {
    private static final int SERVING = 1;
    private static final int NOT_SERVING = 2;

    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent("cgroupfs", """
                imageMinimumGCAge: 1s
                imageMaximumGCAge: 2s
                cglet: {imageCredentialProviders: {config: providers.yaml, binDir: .}}
                """);
        Guest.sh("""
                cd "$1"
                echo 'providers: [{name: helper, matchImages: ["127.0.0.1:5000"], apiVersion: credentialprovider.kubelet.k8s.io/v1}]' >providers.yaml
                cat >helper <<'END'
                #!/bin/sh
                cat >/dev/null
                echo '{"cacheKeyType": "Registry", "auth": {"127.0.0.1:5000": {"username": "reader", "password": "sesame"}}}'
                END
                chmod +x helper
                """, agent.config().getParent());
        agent.start();
    }

    private static TestPod idle(String name) {
        return pod(name, TestPod.IDLE);
    }

    @Test
    void aProviderLogsInAndOnlyTheImageThatWasPulledIsCollected() throws Exception {
        Registry.start(agent.folder());
        try {
            agent.run(idle("keeper"));
            agent.write(TestPod.ofImage("guest", Registry.IMAGE)
                    .spec("hostNetwork: true")
                    .running("echo $SECRET_SAUCE")
                    .neverRestarted());
            assertThat(agent.awaitEnd("guest")).isEqualTo("Completed 0");
            assertThat(agent.logs("guest")).isEqualTo("yes");
        } finally {
            Registry.stop();
        }
        String images = "ctr -n k8s.io images ls -q";
        assertThat(Guest.sh(images)).contains(Registry.IMAGE);
        agent.remove("guest");

        // A new agent collects sooner than the next round of this one would.
        agent.signal("KILL");
        agent.awaitExit();
        agent.start();
        assertThat(Await.value("the collection", () -> Guest.sh(images), it -> !it.contains(Registry.IMAGE)))
                .contains(Containerd.IMAGE);
    }

    @Test
    void onlyAPodThatAsksForThemHasPrivilegesAndTheMachinesNamespaces() throws Exception {
        agent.write(
                idle("open").spec("{hostIPC: true, hostPID: true}").container("securityContext: {privileged: true}"));
        agent.run(idle("plain"));
        agent.awaitPod("open", it -> TestAgent.status(it).path("ready").asBoolean());
        String look = """
                readlink /proc/self/ns/ipc; readlink /proc/self/ns/pid; grep CapEff /proc/self/status
                test -f /proc/keys && echo unmasked; test -c /dev/kmsg && echo devices; true
                """;
        String[] machine = Guest.sh(look).split("\n", -1);

        assertThat(agent.exec("open", look).lines()).containsExactly(machine).hasSize(5);
        assertThat(agent.exec("plain", look).lines()).doesNotContain(machine).hasSize(3);
    }

    @Test
    void aGrpcProbeDecidesReadiness() throws Exception {
        AtomicInteger health = new AtomicInteger(NOT_SERVING);
        // These two are the health protocol's messages on the wire, and owe nothing to cglet's own.
        MethodDescriptor<StringValue, Int32Value> check = MethodDescriptor.newBuilder(
                        ProtoLiteUtils.marshaller(StringValue.getDefaultInstance()),
                        ProtoLiteUtils.marshaller(Int32Value.getDefaultInstance()))
                .setType(MethodDescriptor.MethodType.UNARY)
                .setFullMethodName("grpc.health.v1.Health/Check")
                .build();
        Server server = NettyServerBuilder.forPort(0)
                .addService(ServerServiceDefinition.builder("grpc.health.v1.Health")
                        .addMethod(check, ServerCalls.asyncUnaryCall((service, out) -> {
                            out.onNext(Int32Value.of(service.getValue().equals("db") ? health.get() : 0));
                            out.onCompleted();
                        }))
                        .build())
                .build()
                .start();
        try {
            agent.write(idle("db")
                    .container("readinessProbe: {grpc: {port: %d, service: db}, periodSeconds: 2, timeoutSeconds: 30}"
                            .formatted(server.getPort())));
            Await.value(
                    "the probe's failure",
                    () -> agent.events("db", "Unhealthy").toString(),
                    it -> it.contains("NOT_SERVING"));
            assertThat(TestAgent.status(agent.pod("db")).path("ready").asBoolean())
                    .isFalse();

            health.set(SERVING);
            agent.awaitPod("db", it -> TestAgent.status(it).path("ready").asBoolean());
        } finally {
            server.shutdownNow();
        }
    }
}

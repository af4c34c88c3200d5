package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.testing.Await;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServingTest {
    private final SimulatedNode node;
    private final ServerSocket taken = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
    private final String config;

    ServingTest(@TempDir Path folder) throws IOException {
        node = new SimulatedNode(folder);
        config = Files.writeString(folder.resolve("config.yaml"), """
                readOnlyPort: %d
                crashLoopBackOff: {maxContainerRestartPeriod: 1s}
                """.formatted(taken.getLocalPort()))
                .toString();
    }

    @AfterEach
    void close() throws IOException {
        taken.close();
        node.close();
    }

    private String get(String path) throws IOException {
        URI uri = URI.create("http://127.0.0.1:" + taken.getLocalPort() + path);
        try (InputStream body = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            return new String(body.readAllBytes(), UTF_8);
        }
    }

    @Test
    void servesAnAgentsPodsAndRestartsButNoSecret() throws IOException {
        node.write("secret", "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {KEY: hunter2}}");
        node.write("web", SimulatedNode.pod("web", "exec sleep 999", "", "resources: {limits: {memory: 8Mi}}"));
        node.write(
                "leaky",
                SimulatedNode.pod(
                        "leaky",
                        "echo last words; exit 1",
                        "",
                        "envFrom: [{secretRef: {name: keys}}]\n    terminationMessagePolicy: FallbackToLogsOnError"));
        taken.close();
        node.start("daemon", "--config", config);
        node.await("leaky", "/status/containerStatuses/0/lastState/terminated/message", "last words\n");

        Await.until(() -> assertThat(get("/metrics"))
                .containsPattern("cglet_restart_lateness_seconds_count [2-9]")
                .contains("cglet_simulated 1.0", "cglet_drift_repairs_total{namespace=\"default\",pod=\"web\"} 0.0"));
        assertThat(get("/metrics/cadvisor"))
                .containsPattern("container_spec_memory_limit_bytes\\{container=\"app\".*pod=\"web\"} 8388608");
        for (String path : List.of("/pods", "/stats/summary", "/metrics", "/metrics/resource", "/metrics/cadvisor")) {
            assertThat(get(path)).contains("\"web\"").doesNotContain("hunter2", "last words\\n");
        }
    }

    @Test
    void aPortInUseStartsNoPodAndDoesNotHinderStopping() throws Exception {
        node.write("web", SimulatedNode.pod("web", "exec sleep 999"));

        assertThat(node.launch("daemon", "--config", config).waitFor()).isOne();
        assertThat(node.output())
                .contains("cannot listen on 127.0.0.1 port " + taken.getLocalPort(), "readOnlyPort")
                .doesNotContain("Started", "Exception");
        node.write("broken", "kind: [");
        assertThat(node.launch("daemon", "--config", config, "--stop-pods").waitFor())
                .isZero();
        assertThat(node.output()).doesNotContain("InvalidManifest");
    }

    @Test
    void inAKubeletsPlaceItAnswersHealthChecksAndRunsStaticPodsDespiteTaints() throws IOException {
        node.write("web", SimulatedNode.pod("web", "exec sleep 999"));
        taken.close();
        node.start(
                "daemon",
                "--as-kubelet",
                "--healthz-port=1",
                "--healthz-port",
                Integer.toString(taken.getLocalPort()),
                "--hostname-override=first",
                "--hostname-override=Edge",
                "--register-with-taints=a:NoExecute",
                "--seccomp-default",
                "--node-ip=192.0.2.1,2001:db8::1",
                "--pod-infra-container-image=pause");

        node.await("web-edge", "/status/phase", "Running");
        assertThat(node.podJson("web-edge").at("/status/hostIPs").findValuesAsText("ip"))
                .containsExactly("192.0.2.1", "2001:db8::1");
        assertThat(get("/healthz")).isEqualTo("ok");
        assertThatThrownBy(() -> get("/pods")).isInstanceOf(FileNotFoundException.class);
        assertThat(node.cglet("daemon", "--version").out()).matches("Kubernetes v1\\.\\d+\\.0\\+cglet\\.\\S+\n");
    }
}

package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.testing.Await;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a reload says is what is in force. */
class ReloadTest {
    private final Path folder;
    private final Path config;
    private final SimulatedNode node;
    private Process agent;

    ReloadTest(@TempDir Path folder) throws IOException {
        this.folder = folder;
        config = Files.writeString(folder.resolve("config.yaml"), "");
        node = new SimulatedNode(folder);
    }

    @AfterEach
    void close() throws IOException {
        node.close();
    }

    private static ServerSocket takePort() throws IOException {
        return new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = takePort()) {
            return socket.getLocalPort();
        }
    }

    private List<String> reports() throws IOException {
        return node.output().lines().filter(line -> line.contains("Reloaded")).toList();
    }

    /** Returns the event. */
    private String reload(String yaml) throws Exception {
        int before = reports().size();
        Files.writeString(config, yaml);
        new ProcessBuilder("/bin/sh", "-c", "kill -HUP " + agent.pid()).start().waitFor();
        Await.until(() -> assertThat(reports()).as(node.output()).hasSize(before + 1));
        return reports().get(before);
    }

    private static String get(String address, int port, String path) throws IOException {
        try (Socket socket = new Socket(address, port)) {
            socket.getOutputStream().write(("GET " + path + " HTTP/1.0\r\n\r\n").getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    private static void assertClosed(String address, int port) {
        assertThatThrownBy(() -> new Socket(address, port).close()).isInstanceOf(ConnectException.class);
    }

    @Test
    void opensMovesAndClosesTheReadOnlyPort() throws Exception {
        agent = node.start("daemon", "--config", config.toString());
        int first = freePort();
        assertThat(reload("readOnlyPort: " + first)).endsWith("Reloaded the configuration");
        assertThat(get("127.0.0.1", first, "/healthz")).endsWith("ok");

        int second;
        try (ServerSocket taken = takePort()) {
            second = taken.getLocalPort();
            for (int time = 0; time < 2; time++) {
                assertThat(reload("{maxPods: 7, readOnlyPort: " + second + "}"))
                        .contains("in part", "readOnlyPort", "port " + second, "in use");
                assertThat(get("127.0.0.1", first, "/healthz")).endsWith("ok");
            }
            assertThat(node.cglet("get", "node", "-o", "json").out()).containsPattern("\"pods\" ?: \"7\"");
        }
        assertThat(reload("readOnlyPort: " + second)).endsWith("Reloaded the configuration");
        assertClosed("127.0.0.1", first);

        reload("{address: 127.0.0.2, readOnlyPort: " + second + "}");
        assertThat(get("127.0.0.2", second, "/metrics")).contains("cglet_simulated 1.0");
        assertClosed("127.0.0.1", second);
        reload("{}");
        assertClosed("127.0.0.2", second);
    }

    @Test
    void namesWhatNeedsARestartAtEveryReloadUntilItIsPutBack() throws Exception {
        agent = node.start("daemon", "--config", config.toString());
        String yaml =
                "{cgroupDriver: systemd, containerRuntimeEndpoint: %s/none, cglet: {runtime: host, nodeIP: 127.0.0.9}}"
                        .formatted(folder);
        for (int time = 0; time < 2; time++) {
            assertThat(reload(yaml))
                    .contains("cgroupDriver is not in force until a restart", "containerRuntimeEndpoint")
                    .contains("cglet.runtime", "cglet.nodeIP")
                    .doesNotContain("readOnlyPort", "staticPodPath");
        }
        node.write(
                "web",
                SimulatedNode.pod(
                        "web",
                        "echo at $IP; exec sleep 999",
                        "",
                        "env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]"));
        Await.until(() -> assertThat(node.cglet("logs", "web").out()).contains("at "));
        assertThat(node.cglet("logs", "web").out()).doesNotContain("127.0.0.9");
        assertThat(reload("{}")).endsWith("Reloaded the configuration");

        reload(
                "{systemReserved: {memory: 64Mi}, systemReservedCgroup: /none, enforceNodeAllocatable: [system-reserved]}");
        assertThat(reload("{}")).contains("the memory limit of /none", "until the next boot");
    }

    @Test
    void movesTheHttpsPortOfANodeAndNamesWhatItCannotChange() throws Exception {
        Path kubeconfig = Files.writeString(folder.resolve("kubeconfig"), """
                apiVersion: v1
                kind: Config
                current-context: c
                contexts: [{name: c, context: {cluster: c, user: u}}]
                clusters: [{name: c, cluster: {server: "https://127.0.0.1:%d"}}]
                users: [{name: u, user: {token: t}}]
                """.formatted(freePort()));
        int first = freePort();
        Files.writeString(config, "{address: 127.0.0.1, port: " + first + "}");
        agent = node.start("daemon", "--config", config.toString(), "--kubeconfig", kubeconfig.toString());
        int second = freePort();
        String yaml = """
                {address: 127.0.0.1, port: %d, rotateCertificates: true, nodeLeaseDurationSeconds: 9, providerID: p,
                 registerWithTaints: [{key: a, effect: NoSchedule}], authentication: {x509: {clientCAFile: missing.pem}}}
                """.formatted(second);
        for (int time = 0; time < 2; time++) {
            assertThat(reload(yaml))
                    .contains("rotateCertificates", "nodeLeaseDurationSeconds", "providerID", "registerWithTaints")
                    .contains("clientCAFile stays as it was", "missing.pem")
                    .doesNotContain("port");
        }
        new Socket("127.0.0.1", second).close();
        assertClosed("127.0.0.1", first);
        try (ServerSocket taken = takePort()) {
            assertThat(reload("{address: 127.0.0.1, port: " + taken.getLocalPort() + "}"))
                    .contains("port, with its address, stays as it was", "in use");
        }
        new Socket("127.0.0.1", second).close();
    }
}

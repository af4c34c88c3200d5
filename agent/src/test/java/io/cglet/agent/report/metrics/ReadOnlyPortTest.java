package io.cglet.agent.report.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.net.StalledClients;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadOnlyPortTest {
    private final SampleNode sample;
    private final ReadOnlyPort port;
    private final InetSocketAddress address;

    ReadOnlyPortTest(@TempDir Path root) throws IOException {
        sample = new SampleNode(root);
        port = new ReadOnlyPort(new Routes(sample.node));
        port.listen(Optional.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)));
        address = port.address().orElseThrow();
    }

    @AfterEach
    void close() {
        port.close();
    }

    private Socket send(String text) throws IOException {
        Socket socket = new Socket(address.getAddress(), address.getPort());
        socket.setSoTimeout(90_000);
        socket.getOutputStream().write(text.getBytes(UTF_8));
        return socket;
    }

    private String ask(String requestLine) throws IOException {
        try (Socket socket = send(requestLine + " HTTP/1.0\r\n\r\n")) {
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @Test
    void answersReadsAndNothingElse() throws IOException {
        assertThat(ask("GET /stats/summary?only_cpu_and_memory=true"))
                .contains(" 200 ", "application/json", "\"podRef\"");
        assertThat(ask("HEAD /pods/")).contains(" 200 ").endsWith("\r\n\r\n");
        assertThat(ask("DELETE /pods")).contains(" 405 ");
        assertThat(ask("GET /logs/../etc/passwd")).contains(" 404 ", "/metrics/cadvisor");
    }

    @Test
    void stalledClientsDoNotKeepOthersFromAnyRoute() throws IOException {
        try (StalledClients stalled = new StalledClients(address, 600, "GET /pods HTTP/1.1\r\nHo".getBytes(UTF_8))) {
            assertThat(sample.listings).hasValue(0);
            assertThat(ask("GET /healthz")).endsWith("ok");
            assertThat(ask("GET /pods")).contains(" 200 ");
            assertThat(stalled.stillConnected()).isPositive();
        }
    }
}

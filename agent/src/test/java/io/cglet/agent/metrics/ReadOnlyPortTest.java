package io.cglet.agent.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchIOException;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadOnlyPortTest {
    private final SampleNode sample;
    private final ReadOnlyPort port;

    ReadOnlyPortTest(@TempDir Path root) throws IOException {
        sample = new SampleNode(root);
        port = new ReadOnlyPort(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), sample.node);
    }

    @AfterEach
    void close() {
        port.close();
    }

    private Socket send(String text) throws IOException {
        Socket socket = new Socket(port.address().getAddress(), port.address().getPort());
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
    void clientsThatNeverFinishGetNoThreadEachAndAreCutOff() throws IOException {
        List<Socket> stalled = new ArrayList<>();
        for (int i = 0; i < 30; i++) {
            stalled.add(send("GET /pods HTTP/1.1\r\nHost: "));
        }

        for (Socket socket : stalled) {
            try (socket) {
                assertThat(catchIOException(() -> new DataInputStream(socket.getInputStream()).readByte()))
                        .isInstanceOfAny(EOFException.class, SocketException.class);
            }
        }
        assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().equals("cglet-http"))
                .hasSizeBetween(1, 8);
        assertThat(sample.listings).hasValue(0);
        assertThat(ask("GET /healthz")).endsWith("ok");
    }

    @Test
    void aPortInUseNamesTheField() {
        assertThatThrownBy(() -> new ReadOnlyPort(port.address(), sample.node))
                .hasMessageContainingAll("port " + port.address().getPort(), "in use", "readOnlyPort");
    }
}

package io.cglet.agent.base.net;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.testing.Await;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpPortTest {
    private static final byte[] LARGE = new byte[12 << 20];

    private final AtomicInteger calls = new AtomicInteger();
    private final HttpPort port = new HttpPort(call -> {
        calls.incrementAndGet();
        call.answer(200, Map.of(), call.path().equals("/large") ? LARGE : "ok".getBytes(UTF_8));
    });
    private final InetSocketAddress first;

    HttpPortTest() throws IOException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            first = new InetSocketAddress("127.0.0.1", free.getLocalPort());
        }
        port.listen(first);
    }

    @AfterEach
    void close() {
        port.close();
    }

    private static Socket send(InetSocketAddress address, String text) throws IOException {
        Socket socket = new Socket(address.getAddress(), address.getPort());
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write(text.getBytes(UTF_8));
        return socket;
    }

    private static String ask(InetSocketAddress address, String path) throws IOException {
        try (Socket socket = send(address, "GET " + path + " HTTP/1.1\r\n\r\n")) {
            socket.shutdownOutput();
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "GET / HTTP/1.1\r\nHo", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nx"})
    void clientsThatStallInTheRequestMakeWayForANewOne(String sent) throws IOException {
        try (StalledClients stalled = new StalledClients(first, 700, sent.getBytes(UTF_8))) {
            assertThat(ask(first, "/")).endsWith("ok");
            Await.until(() -> assertThat(stalled.stillConnected()).isBetween(500, 512));
        }
    }

    @Test
    void clientsThatDoNotReadHoldLimitedMemoryAndMakeWayForOneThatDoes() throws IOException {
        try (Socket oldest = send(first, "GET /large HTTP/1.1\r\n\r\n");
                StalledClients stalled = new StalledClients(first, 20, "GET /large HTTP/1.1\r\n\r\n".getBytes(UTF_8))) {
            Await.until(() -> assertThat(calls).hasValue(21));
            assertThat(ask(first, "/large").length()).isGreaterThan(LARGE.length);
            assertThat(oldest.getInputStream().readAllBytes().length).isLessThan(LARGE.length);
        }
    }

    @Test
    void aMoveEndsTheOldPortAndItsConnections() throws IOException {
        try (Socket keptAlive = send(first, "GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n")) {
            Await.until(() -> assertThat(calls).hasValue(2));
            InetSocketAddress second = new InetSocketAddress("127.0.0.2", first.getPort());
            port.listen(second);
            assertThat(ask(second, "/")).endsWith("ok");
            assertThatThrownBy(() -> ask(first, "/")).isInstanceOf(ConnectException.class);
            assertThat(new String(keptAlive.getInputStream().readAllBytes(), UTF_8))
                    .matches("(?s)HTTP.*okHTTP.*ok");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anAddressThatIsTakenLeavesTheOldOne(boolean samePort) throws IOException {
        try (ServerSocket taken =
                new ServerSocket(samePort ? first.getPort() : 0, 1, InetAddress.getByName("127.0.0.2"))) {
            assertThatThrownBy(() -> port.listen((InetSocketAddress) taken.getLocalSocketAddress()))
                    .hasMessageContainingAll("127.0.0.2 port " + taken.getLocalPort(), "in use");
            assertThat(ask(first, "/")).endsWith("ok");
        }
    }
}

package io.cglet.agent.server.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.net.StalledClients;
import io.cglet.testing.Await;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ControlSocketTest {
    @TempDir
    Path folder;

    private static JsonNode echo(JsonNode request, Wire wire) throws IOException {
        if (request.has("bad")) {
            throw Refusal.ofBadInput("no");
        }
        return request;
    }

    @Test
    void servesAStateFolderOfAnyDepthToItsOwnerAlone() throws IOException {
        StateDir deep = new StateDir(Files.createDirectories(folder.resolve("d".repeat(200))));
        ControlClient client = new ControlClient(deep);
        ObjectNode request = ControlClient.request(Operation.NODE).put("padding", "x".repeat(300_000));

        try (ControlServer server = new ControlServer(deep.socket(), ControlSocketTest::echo)) {
            assertThat(client.ask(request)).isEqualTo(request);
            assertThatThrownBy(() -> client.ask(request.put("bad", true)))
                    .isInstanceOfSatisfying(
                            Refusal.class, it -> assertThat(it.isBadInput()).isTrue());
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(deep.socket())))
                    .isEqualTo("rw-------");
        }
        assertThatThrownBy(() -> client.ask(request)).hasMessageContaining("no agent is running");
    }

    private static byte[] frame(String json) {
        return ByteBuffer.allocate(5 + json.length())
                .put(new Wire.Header(Wire.Lane.MESSAGE, json.length()).bytes())
                .put(json.getBytes(UTF_8))
                .array();
    }

    private static JsonNode verbose(JsonNode request, Wire wire) throws IOException {
        while (request.has("endless")) {
            wire.send(Wire.Lane.STDOUT, new byte[1 << 16]);
        }
        return request.has("large") ? TextNode.valueOf("x".repeat(1 << 20)) : request;
    }

    static Stream<byte[]> stalls() {
        return Stream.of(
                new byte[0],
                new byte[] {'m', 0},
                new byte[] {'m', 0, 0x7f, 0, 0, '{'},
                frame("{\"large\": 1}"),
                frame("{\"operation\": \"LOGS\", \"endless\": 1}"));
    }

    @ParameterizedTest
    @MethodSource("stalls")
    void moreStalledClientsThanAnyLimitKeepNobodyOut(byte[] sent) throws IOException {
        StateDir state = new StateDir(folder);
        ControlClient client = new ControlClient(state);
        try (ControlServer server = new ControlServer(state.socket(), ControlSocketTest::verbose);
                StalledClients stalled = new StalledClients(
                        UnixDomainSocketAddress.of(state.socket()), ControlServer.MOST_AWAITED_CLIENTS + 50, sent)) {
            ObjectNode node = ControlClient.request(Operation.NODE);
            assertThat(client.ask(node)).isEqualTo(node);
            ObjectNode logs = ControlClient.request(Operation.LOGS);
            Await.until(() -> assertThat(client.ask(logs)).isEqualTo(logs));
            assertThat(client.ask(node.put("large", 1)).asText()).hasSize(1 << 20);
        }
    }

    @Test
    void streamsThatKeepUpAreNotCutOffAndLeaveRoomForOtherRequests() throws IOException {
        StateDir state = new StateDir(folder);
        ControlClient client = new ControlClient(state);
        AtomicInteger streams = new AtomicInteger();
        ControlServer.Handler quiet = (request, wire) -> {
            if (request.path("operation").asText().equals("EXEC")) {
                streams.incrementAndGet();
                return wire.receive(1).json();
            }
            return request;
        };
        try (ControlServer server = new ControlServer(state.socket(), quiet);
                StalledClients idle = new StalledClients(
                        UnixDomainSocketAddress.of(state.socket()),
                        ControlServer.MOST_STREAMS,
                        frame("{\"operation\": \"EXEC\"}"))) {
            Await.until(() -> assertThat(streams).hasValue(ControlServer.MOST_STREAMS));
            assertThatThrownBy(() -> client.ask(ControlClient.request(Operation.LOGS)))
                    .hasMessageContaining("32 clients");
            assertThat(client.ask(ControlClient.request(Operation.PODS)).has("operation"))
                    .isTrue();
            assertThat(idle.stillConnected()).isEqualTo(ControlServer.MOST_STREAMS);
        }
    }

    @Test
    void refusesWhatIsOversizedOrMalformedAndGoesOn() throws IOException {
        StateDir state = new StateDir(folder);
        byte[] nested = "[".repeat(50_000).getBytes(UTF_8);
        Map<ByteBuffer, String> refusals = Map.of(
                ByteBuffer.wrap("GET / HTTP/1.1\r\n".getBytes(UTF_8)), "not cglet's control protocol",
                ByteBuffer.allocate(5).put((byte) 'm').putInt(Integer.MAX_VALUE).flip(), "over the limit",
                ByteBuffer.allocate(5 + nested.length)
                                .put((byte) 'm')
                                .putInt(nested.length)
                                .put(nested)
                                .flip(),
                        "nesting");

        try (ControlServer server = new ControlServer(state.socket(), ControlSocketTest::echo)) {
            for (Map.Entry<ByteBuffer, String> bad : refusals.entrySet()) {
                try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(state.socket()))) {
                    channel.write(bad.getKey().duplicate());
                    assertThatThrownBy(() -> ControlClient.result(new Wire(channel).receive(Wire.MAX_FRAME_BYTES)))
                            .hasMessageContaining(bad.getValue());
                }
            }
            assertThat(new ControlClient(state)
                            .ask(ControlClient.request(Operation.NODE))
                            .has("operation"))
                    .isTrue();
        }
    }
}
